//! An output from its first check to its commit.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use super::layout::{Framing, Layout};
use super::part::{PartWriter, Sink};
use super::staging::Staging;
use super::sys;
use crate::io::output::Target;
use crate::io::{Compression, Output};
use crate::{Error, ErrorKind, Place, Result};

/// Up to this many parts are synced as they finish. More are synced together at the commit, when
/// one journal write serves them all.
const SYNCED_SINGLY: usize = 16;

/// An output that nobody can see yet. Dropping it leaves nothing behind.
pub(crate) struct Staged {
    output: Output,
    framing: Framing,
    parts: usize,
    /// The staging folder, and the absolute path to commit to. `None` for direct output.
    staging: Option<(Staging, PathBuf)>,
}

impl Staged {
    /// Refuses an output that cannot be committed, and clears what killed jobs left beside it.
    pub fn create(output: &Output, layout: &Layout, parts: usize) -> Result<Self> {
        let compression = output.compression.unwrap_or(match &output.target {
            Target::File(path) => Compression::of(path),
            _ => Compression::None,
        });
        let framing = Framing { layout: layout.clone(), compression };
        let mut staged = Self { output: output.clone(), framing, parts, staging: None };
        let name = output.target.name();
        let failed = |cause| Error::io("create", name, cause);
        compression.available().map_err(failed)?;
        output.csv.check()?;
        if matches!(output.target, Target::Stdout) || is_direct(name) {
            return Ok(staged);
        }

        let path = resolve(name).map_err(failed)?;
        let (Some(parent), Some(_)) = (path.parent(), path.file_name()) else {
            return Err(failed(io::ErrorKind::InvalidFilename.into()));
        };
        let staging = Staging::create(parent).map_err(failed)?;
        // This may restore the output, so it comes first.
        staging.clear_dead();
        staged.check_existing(&path)?;
        if staged.is_folder() {
            fs::create_dir(staging.new_output()).map_err(failed)?;
        }
        staged.staging = Some((staging, path));
        Ok(staged)
    }

    /// Whether all parts go, one after another, through `writer(0)`.
    pub fn is_one_stream(&self) -> bool {
        self.staging.is_none() || !self.is_folder()
    }

    /// Turns a block of whole records into its stored form. Blocks are sealed in parallel.
    pub fn seal(&self, block: &mut Vec<u8>, _records: u64, scratch: &mut Vec<u8>) -> Result<()> {
        self.framing.seal(block, scratch).map_err(|cause| Error::io("write", self.name(), cause))
    }

    /// Opens a part. Every part has to be opened once, and finished.
    pub fn writer(&self, part: usize) -> Result<PartWriter> {
        let sink = match (&self.staging, &self.output.target) {
            (Some((staging, _)), _) => File::create_new(self.part_path(staging, part))
                .map(|file| Sink::Staged { file, sync: !self.syncs_at_commit() }),
            (None, Target::Stdout) => Ok(Sink::Stdout),
            (None, _) => File::options().append(true).open(self.name()).map(Sink::Direct),
        };
        let sink = sink.map_err(|cause| Error::io("write", self.name(), cause))?;
        Ok(PartWriter::new(sink, self.framing.clone(), self.name().to_owned()))
    }

    /// Makes the parts durable, then puts them in place in one step.
    pub fn commit(self) -> Result<()> {
        let Some((staging, path)) = &self.staging else { return Ok(()) };
        let new = staging.new_output();
        if self.is_folder() {
            self.complete_folder(staging)
                .map_err(|cause| Error::io("write", self.name(), cause))?;
        }
        // The job may have run for hours since the first check.
        let inherited = match self.check_existing(path)? {
            Some(old) => fs::set_permissions(&new, inherit(&old)),
            None => Ok(()),
        };
        let moved = inherited.and_then(|()| match (self.output.overwrite, self.is_folder()) {
            (false, _) => sys::rename_new(&new, path),
            (true, false) => fs::rename(&new, path),
            (true, true) => staging.replace_folder(path),
        });
        moved.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => self.refusal(EXISTS),
            _ => Error::io("commit", self.name(), cause),
        })?;
        let action = "sync the new output, which is in place but may not survive a power cut";
        staging.sync_parents().map_err(|cause| Error::io(action, self.name(), cause))
    }

    fn complete_folder(&self, staging: &Staging) -> io::Result<()> {
        let folder = staging.new_output();
        File::create_new(folder.join("_SUCCESS"))?;
        if self.syncs_at_commit() {
            for part in 0..self.parts {
                File::options().write(true).open(self.part_path(staging, part))?.sync_all()?;
            }
        }
        sys::sync_folder(&folder)
    }

    /// Describes what the commit would replace, or refuses to replace it.
    fn check_existing(&self, path: &Path) -> Result<Option<fs::Metadata>> {
        let failed = |cause| Error::io("examine", self.name(), cause);
        let old = match path.symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            old => old.map_err(failed)?,
        };
        let reason = match (self.is_folder(), old.is_dir()) {
            _ if !self.output.overwrite => return Err(self.refusal(EXISTS)),
            _ if old.is_symlink() => "it is a link that leads nowhere".to_owned(),
            _ if is_mount_point(path, &old) => "it is a mount point; name a path inside it".into(),
            (true, false) => "it is a file, and the output is a folder".into(),
            (false, true) => "it is a folder, and the output is a file".into(),
            (false, false) => return Ok(Some(old)),
            (true, true) => match foreign_entry(path) {
                Ok(Some(name)) => format!("it holds {name:?}, which is not a job's output"),
                Ok(None) => return Ok(Some(old)),
                // Another job is replacing it.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(cause) => return Err(failed(cause)),
            },
        };
        Err(self.refusal(&format!("will not overwrite: {reason}")))
    }

    fn refusal(&self, message: &str) -> Error {
        Error::new(ErrorKind::OutputExists, message).at(Place::file(self.name()))
    }

    fn part_path(&self, staging: &Staging, part: usize) -> PathBuf {
        let new = staging.new_output();
        if self.is_folder() {
            new.join(format!("part-r-{part:05}{}", self.framing.suffix()))
        } else {
            new
        }
    }

    fn syncs_at_commit(&self) -> bool {
        self.is_folder() && self.parts > SYNCED_SINGLY
    }

    fn is_folder(&self) -> bool {
        matches!(self.output.target, Target::Folder(_))
    }

    fn name(&self) -> &Path {
        self.output.target.name()
    }
}

const EXISTS: &str = "the output exists; replace it with Output::overwrite (--overwrite)";

/// Whether `path` is a pipe, a device or an open descriptor, none of which can be replaced.
fn is_direct(path: &Path) -> bool {
    let descriptors = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    path.metadata().is_ok_and(|metadata| {
        let is_descriptor = descriptors.iter().any(|name| path.starts_with(name));
        !metadata.is_dir() && (!metadata.is_file() || is_descriptor)
    })
}

/// The path with links followed, so that a link to an output stays a link.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Ok(path::absolute(path)?.components().collect())
        }
        result => result,
    }
}

/// The name of something in `folder` that neither mr nor Hadoop would have written.
fn foreign_entry(folder: &Path) -> io::Result<Option<String>> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let checksummed = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
        let stem = checksummed.unwrap_or(&name);
        let stem = stem.strip_suffix(".gz").or(stem.strip_suffix(".zst")).unwrap_or(stem);
        let is_part = stem.strip_prefix("part-r-").is_some_and(|number| {
            number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit())
        });
        if !(is_part || stem == "_SUCCESS") || !entry.file_type()?.is_file() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// A private output stays private when it is replaced.
#[cfg(unix)]
fn inherit(old: &fs::Metadata) -> fs::Permissions {
    use std::os::unix::fs::PermissionsExt;
    // A folder that its owner cannot write to could be neither moved nor cleared.
    let mode = old.permissions().mode();
    fs::Permissions::from_mode(if old.is_dir() { mode | 0o700 } else { mode & 0o777 })
}

#[cfg(not(unix))]
fn inherit(old: &fs::Metadata) -> fs::Permissions {
    old.permissions()
}

#[cfg(unix)]
fn is_mount_point(path: &Path, metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let parent = path.parent().and_then(|parent| parent.metadata().ok());
    metadata.is_dir() && parent.is_some_and(|parent| parent.dev() != metadata.dev())
}

#[cfg(not(unix))]
fn is_mount_point(_: &Path, _: &fs::Metadata) -> bool {
    false
}
