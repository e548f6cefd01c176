//! An output from its first check to its commit.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use super::DurableFile;
use super::layout::{Framing, Layout};
use super::part::{PartWriter, Sink};
use super::staging::Staging;
use super::sys;
use crate::io::Output;
use crate::io::output::Target;
use crate::io::uri::refuse_uri;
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
        let framing = Framing::new(output, layout)?;
        let mut staged = Self { output: output.clone(), framing, parts, staging: None };
        let name = output.target.name();
        let failed = |cause| Error::io("create", name, cause);
        refuse_uri(name)?;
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
    pub fn seal(&self, block: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        self.framing.seal(block, scratch).map_err(|cause| Error::io("write", self.name(), cause))
    }

    /// Opens a part. Every part has to be opened once, and finished.
    pub fn writer(&self, part: usize) -> Result<PartWriter> {
        let sink = match (&self.staging, &self.output.target) {
            (Some((staging, _)), _) => {
                File::create_new(self.part_path(staging, part)).map(|file| {
                    Sink::Staged(DurableFile::new(file, self.files(), !self.syncs_at_commit()))
                })
            }
            (None, Target::Stdout) => Ok(Sink::Stdout),
            (None, _) => File::options().append(true).open(self.name()).map(Sink::Direct),
        };
        let sink = sink.map_err(|cause| Error::io("write", self.name(), cause))?;
        Ok(PartWriter::new(sink, self.framing.clone(), self.name().to_owned()))
    }

    /// Makes a folder in which other processes write files to be [adopted](Self::adopt), if parts
    /// are files.
    #[cfg(feature = "spark")]
    pub fn scratch_folder(&self) -> Result<Option<PathBuf>> {
        let staging = self.staging.as_ref().filter(|_| self.is_folder());
        let folder = staging.map(|(staging, _)| staging.attempts());
        let made = folder.iter().try_for_each(fs::create_dir);
        made.map(|()| folder).map_err(|cause| Error::io("create", self.name(), cause))
    }

    /// Takes a synced file of the scratch folder as a part, in place of opening one.
    #[cfg(feature = "spark")]
    pub fn adopt(&self, part: usize, file: &str) -> Result<()> {
        let Some((staging, _)) = &self.staging else { return Ok(()) };
        fs::rename(staging.attempts().join(file), self.part_path(staging, part))
            .map_err(|cause| Error::io("commit", self.name(), cause))
    }

    /// Makes the parts durable, then puts them in place in one step, unless `check` fails first.
    pub fn commit(self, check: &dyn Fn() -> Result<()>) -> Result<()> {
        let Some((staging, path)) = &self.staging else { return Ok(()) };
        let new = staging.new_output();
        if self.is_folder() {
            self.complete_folder(staging, check)?;
        }
        check()?;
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
            io::ErrorKind::AlreadyExists => Obstacle::Exists.refusal(self.name()),
            _ => Error::io("commit", self.name(), cause),
        })?;
        let action = "sync the new output, which is in place but may not survive a power cut";
        staging.sync_parents().map_err(|cause| Error::io(action, self.name(), cause))
    }

    fn complete_folder(&self, staging: &Staging, check: &dyn Fn() -> Result<()>) -> Result<()> {
        let failed = |cause| Error::io("write", self.name(), cause);
        let folder = staging.new_output();
        File::create_new(folder.join("_SUCCESS")).map_err(failed)?;
        for part in (0..self.parts).filter(|_| self.syncs_at_commit()) {
            check()?;
            let file = File::options().write(true).open(self.part_path(staging, part));
            file.and_then(|file| file.sync_all()).map_err(failed)?;
        }
        sys::sync_folder(&folder).map_err(failed)
    }

    /// Describes what the commit would replace, or refuses to replace it.
    fn check_existing(&self, path: &Path) -> Result<Option<fs::Metadata>> {
        let failed = |cause| Error::io("examine", self.name(), cause);
        let old = match path.symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            old => old.map_err(failed)?,
        };
        let obstacle = match (self.is_folder(), old.is_dir()) {
            _ if !self.output.overwrite => Obstacle::Exists,
            _ if old.is_symlink() => Obstacle::DeadLink,
            _ if is_mount_point(path, &old) => Obstacle::MountPoint,
            (true, false) => Obstacle::File,
            (false, true) => Obstacle::Folder,
            (false, false) => return Ok(Some(old)),
            (true, true) => match foreign_entry(path) {
                Ok(Some(name)) => Obstacle::Foreign(name),
                Ok(None) => return Ok(Some(old)),
                // Another job is replacing it.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(cause) => return Err(failed(cause)),
            },
        };
        Err(obstacle.refusal(self.name()))
    }

    fn part_path(&self, staging: &Staging, part: usize) -> PathBuf {
        let new = staging.new_output();
        if self.is_folder() { new.join(self.framing.part_name(part)) } else { new }
    }

    fn syncs_at_commit(&self) -> bool {
        self.files() > SYNCED_SINGLY
    }

    fn files(&self) -> usize {
        if self.is_folder() { self.parts } else { 1 }
    }

    fn is_folder(&self) -> bool {
        self.output.is_folder()
    }

    fn name(&self) -> &Path {
        self.output.name()
    }
}

/// Why what is at an output's path may not be replaced.
pub(crate) enum Obstacle {
    Exists,
    DeadLink,
    MountPoint,
    File,
    Folder,
    Foreign(String),
}

impl Obstacle {
    pub fn refusal(self, name: &Path) -> Error {
        let kept = |reason: &str| format!("will not overwrite: {reason}");
        let message = match self {
            Self::Exists => {
                "the output exists; replace it with Output::overwrite (--overwrite)".into()
            }
            Self::DeadLink => kept("it is a link that leads nowhere"),
            Self::MountPoint => kept("it is a mount point; name a path inside it"),
            Self::File => kept("it is a file, and the output is a folder"),
            Self::Folder => kept("it is a folder, and the output is a file"),
            Self::Foreign(name) => kept(&format!("it holds {name:?}, which is not a job's output")),
        };
        Error::new(ErrorKind::OutputExists, message).at(Place::file(name))
    }
}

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
        if !is_part_name(&name) || !entry.file_type()?.is_file() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// Whether mr or Hadoop writes files of this name into an output.
pub(crate) fn is_part_name(name: &str) -> bool {
    let checksummed = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
    let stem = checksummed.unwrap_or(name);
    let stem = stem.strip_suffix(".gz").or(stem.strip_suffix(".zst")).unwrap_or(stem);
    let is_number =
        |number: &str| number.len() >= 5 && number.bytes().all(|it| it.is_ascii_digit());
    stem.strip_prefix("part-r-").is_some_and(is_number) || stem == "_SUCCESS"
}

/// A private output stays private when it is replaced.
#[cfg(all(unix, not(mr_portable)))]
fn inherit(old: &fs::Metadata) -> fs::Permissions {
    use std::os::unix::fs::PermissionsExt;
    // A folder that its owner cannot write to could be neither moved nor cleared.
    let mode = old.permissions().mode();
    fs::Permissions::from_mode(if old.is_dir() { mode | 0o700 } else { mode & 0o777 })
}

#[cfg(not(all(unix, not(mr_portable))))]
fn inherit(old: &fs::Metadata) -> fs::Permissions {
    old.permissions()
}

#[cfg(all(unix, not(mr_portable)))]
fn is_mount_point(path: &Path, metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let parent = path.parent().and_then(|parent| parent.metadata().ok());
    metadata.is_dir() && parent.is_some_and(|parent| parent.dev() != metadata.dev())
}

#[cfg(not(all(unix, not(mr_portable))))]
fn is_mount_point(_: &Path, _: &fs::Metadata) -> bool {
    false
}
