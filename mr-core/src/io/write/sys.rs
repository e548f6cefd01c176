//! The file system calls that std lacks, each with a portable stand-in.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub(super) use imp::{close, exchange};

/// Renames `from`, unless `to` exists.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match imp::rename_new(from, to) {
        Err(cause) if cause.kind() == io::ErrorKind::Unsupported => {}
        result => return result,
    }
    // A link never replaces anything, and a rename never replaces a folder with files in it.
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    if to.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to).map_err(|cause| match cause.kind() {
        io::ErrorKind::DirectoryNotEmpty => io::ErrorKind::AlreadyExists.into(),
        _ => cause,
    })
}

/// Makes the names in a folder durable, where the system can.
pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(path).and_then(|folder| folder.sync_all()) {
        Err(cause) if matches!(cause.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        result => result,
    }
}

#[cfg(all(target_os = "linux", not(mr_portable)))]
#[allow(unsafe_code)]
mod imp {
    use std::ffi::CString;
    use std::fs::File;
    use std::io;
    use std::os::fd::IntoRawFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
        rename(from, to, libc::RENAME_NOREPLACE)
    }

    /// Swaps two names in one step. Fails as `Unsupported` where the file system cannot.
    pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
        rename(a, b, libc::RENAME_EXCHANGE)
    }

    fn rename(from: &Path, to: &Path, flags: libc::c_uint) -> io::Result<()> {
        let from = CString::new(from.as_os_str().as_bytes())?;
        let to = CString::new(to.as_os_str().as_bytes())?;
        let here = libc::AT_FDCWD;
        // SAFETY: both pointers are to NUL-terminated strings that outlive the call.
        let status = unsafe {
            // Older C libraries have no function for it.
            libc::syscall(libc::SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), flags)
        };
        check(status as _).map_err(|cause| match cause.raw_os_error() {
            Some(libc::EINVAL) => io::ErrorKind::Unsupported.into(),
            _ => cause,
        })
    }

    /// Closes a file. A network file system may report a failed write only here.
    pub fn close(file: File) -> io::Result<()> {
        // SAFETY: `into_raw_fd` gives up the descriptor, so nothing else uses or closes it.
        check(unsafe { libc::close(file.into_raw_fd()) })
    }

    fn check(status: libc::c_int) -> io::Result<()> {
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(all(target_os = "linux", not(mr_portable))))]
mod imp {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn rename_new(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Dropping a file hides a failed write, so a regular one is synced first.
    pub fn close(file: File) -> io::Result<()> {
        if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
    }
}
