//! The hidden folder beside an output in which its next version is built.
//!
//! ```text
//! .mr-staging-1f0c…/
//!     lock        held while the job lives; made first and removed last
//!     new         the file or folder being written
//!     attempts/   on a cluster, the files that tasks write
//!     old/NAME    the output being replaced, where two names cannot be swapped in one step
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::sys;

const PREFIX: &str = ".mr-staging-";
/// How often to start over when another job gets in the way.
const ATTEMPTS: usize = 100;

/// A locked staging folder, which is removed when dropped.
pub(super) struct Staging {
    path: PathBuf,
    /// The folders made on the way to it, innermost first.
    made: Vec<PathBuf>,
    lock: Option<File>,
}

impl Staging {
    /// Makes one in `parent`, and `parent` itself if need be.
    pub fn create(parent: &Path) -> io::Result<Self> {
        let missing =
            parent.ancestors().take_while(|folder| matches!(folder.try_exists(), Ok(false)));
        let made = missing.map(Path::to_owned).collect();
        let mut staging = Self { path: PathBuf::new(), made, lock: None };
        for attempt in 0..ATTEMPTS {
            let name = format!("{PREFIX}{:016x}", RandomState::new().hash_one(std::process::id()));
            match staging.claim(parent, &name) {
                // Until it is locked, another job may take it for a dead one's.
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::WouldBlock)
                        && attempt + 1 < ATTEMPTS => {}
                result => return result.map(|()| staging),
            }
        }
        Err(ErrorKind::TimedOut.into())
    }

    fn claim(&mut self, parent: &Path, name: &str) -> io::Result<()> {
        fs::create_dir_all(parent)?;
        let path = parent.join(name);
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&path)?;
        self.path = path;
        let lock = File::create_new(self.path.join("lock"))?;
        // On a file system with no locks, no job can take this lock, so none clears the folder.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.lock = Some(lock);
        fs::metadata(self.path.join("lock")).map(drop)
    }

    /// Where the new output is built.
    pub fn new_output(&self) -> PathBuf {
        self.path.join("new")
    }

    pub fn attempts(&self) -> PathBuf {
        self.path.join("attempts")
    }

    fn parent(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Clears what killed jobs staged beside this one. What cannot be cleared is left.
    pub fn clear_dead(&self) {
        let (Ok(own), Ok(entries)) = (self.path.metadata(), fs::read_dir(self.parent())) else {
            return;
        };
        for entry in entries.map_while(Result::ok) {
            let is_staging =
                entry.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)).is_some_and(
                    |id| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit()),
                );
            let path = entry.path();
            if !is_staging
                || path == self.path
                || !entry.metadata().is_ok_and(|other| other.is_dir() && same_owner(&own, &other))
            {
                continue;
            }
            match File::options().write(true).open(path.join("lock")) {
                Ok(lock) if lock.try_lock().is_ok() => {
                    drop(Self { path, made: Vec::new(), lock: Some(lock) });
                }
                Ok(_) => {}
                // Without a lock file it is empty, or this fails.
                Err(_) => drop(fs::remove_dir(path)),
            }
        }
    }

    /// Puts the new folder in the place of `target`, which may exist.
    pub fn replace_folder(&self, target: &Path) -> io::Result<()> {
        let new = self.new_output();
        for _ in 0..ATTEMPTS {
            match sys::exchange(&new, target) {
                Err(cause) if cause.kind() == ErrorKind::Unsupported => self.set_aside(target)?,
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                result => return result,
            }
            match sys::rename_new(&new, target) {
                // Another job has committed meanwhile.
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                result => return result,
            }
        }
        Err(ErrorKind::ResourceBusy.into())
    }

    fn set_aside(&self, target: &Path) -> io::Result<()> {
        let old = self.path.join("old");
        if old.exists() {
            // An earlier attempt's, since replaced by another job. It must never be restored.
            let trash = self.path.join("trash");
            fs::rename(&old, &trash)?;
            remove(&trash)?;
        }
        fs::create_dir(&old)?;
        match fs::rename(target, old.join(target.file_name().unwrap_or_default())) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    /// Makes the commit durable.
    pub fn sync_parents(&self) -> io::Result<()> {
        sys::sync_folder(self.parent())?;
        self.made.iter().filter_map(|folder| folder.parent()).try_for_each(sys::sync_folder)
    }

    /// Stops at the first failure, which leaves the rest to the next job.
    fn clear(&mut self) -> io::Result<()> {
        let (new, old) = (self.new_output(), self.path.join("old"));
        // While `new` is here the commit has not happened, and what was set aside is the output.
        if old.try_exists()? && new.try_exists()? {
            for entry in fs::read_dir(&old)? {
                let entry = entry?;
                match sys::rename_new(&entry.path(), &self.parent().join(entry.file_name())) {
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                    result => result?,
                }
            }
        }
        for path in [new, old, self.attempts(), self.path.join("trash"), self.path.join("lock")] {
            remove(&path)?;
        }
        // Windows and NFS keep a removed file in its folder for as long as it is open.
        self.lock = None;
        fs::remove_dir(&self.path)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.path.as_os_str().is_empty() {
            let _ = self.clear();
        }
        // These fail, as they should, once the output or anything else is inside.
        for folder in &self.made {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
    }
}

/// In a shared folder, another user's staging could be bait for moving or removing our files.
#[cfg(all(unix, not(mr_portable)))]
fn same_owner(a: &fs::Metadata, b: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    a.uid() == b.uid()
}

#[cfg(not(all(unix, not(mr_portable))))]
fn same_owner(_: &fs::Metadata, _: &fs::Metadata) -> bool {
    true
}
