//! From paths, folders and globs to a list of files.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use glob::Pattern;

use crate::io::input::Origin;
use crate::io::uri::refuse_uri;
use crate::{Error, ErrorKind, Place, Result};

/// One file to read.
#[derive(Debug)]
pub(crate) struct Listed {
    pub origin: Origin,
    /// `None` for a pipe or a device.
    pub size: Option<u64>,
}

/// The files that `origins` name, in reading order.
pub(crate) fn list(origins: &[Origin]) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    for origin in origins {
        if let Origin::Path(path) = origin {
            refuse_uri(path)?;
        }
        match origin {
            Origin::Stdin => files.push(Listed { origin: Origin::Stdin, size: None }),
            Origin::Excerpt(excerpt) => {
                let size = Some(excerpt.range.end - excerpt.range.start);
                files.push(Listed { origin: origin.clone(), size });
            }
            Origin::Path(path) if is_glob(path.as_os_str()) && !exists(path) => {
                add_glob(path, &mut files)?;
            }
            Origin::Path(path) => add(path.clone(), &mut files)?,
        }
    }
    Ok(files)
}

fn add(path: PathBuf, files: &mut Vec<Listed>) -> Result<()> {
    let metadata = fs::metadata(&path).map_err(|cause| Error::io("open", &path, cause))?;
    if metadata.is_dir() {
        let mut names = names_in(&path)?.into_iter().filter(|name| !is_hidden(name));
        return names.try_for_each(|name| add(path.join(name), files));
    }
    let size = metadata.is_file().then_some(metadata.len());
    files.push(Listed { origin: Origin::Path(path), size });
    Ok(())
}

fn add_glob(glob: &Path, files: &mut Vec<Listed>) -> Result<()> {
    let mut matches = Vec::new();
    let components: Vec<_> = glob.components().collect();
    expand(PathBuf::new(), &components, &mut matches)?;
    matches.sort();
    // `**` can match a folder and also what is in it, which must not be read twice.
    matches.dedup_by(|later, earlier| later.starts_with(earlier));
    if matches.is_empty() {
        let cause = io::Error::new(io::ErrorKind::NotFound, "no file matches this pattern");
        return Err(Error::caused_by(ErrorKind::Io, cause).at(Place::file(glob)));
    }
    matches.into_iter().try_for_each(|path| add(path, files))
}

/// Walks the folders here, because `glob::glob` passes over names that are not UTF-8.
fn expand(base: PathBuf, rest: &[Component<'_>], matches: &mut Vec<PathBuf>) -> Result<()> {
    let Some((first, after)) = rest.split_first() else {
        matches.push(base);
        return Ok(());
    };
    let literal = base.join(first);
    if exists(&literal) {
        return expand(literal, after, matches);
    }
    let folder = if base.as_os_str().is_empty() { Path::new(".") } else { &base };
    let text = first.as_os_str().to_string_lossy();
    if !is_glob(first.as_os_str()) || !folder.is_dir() {
        return Ok(());
    }
    let pattern = Pattern::new(&text).map_err(|cause| {
        let message = format!("no such file, and not a valid pattern: {}", cause.msg);
        Error::new(ErrorKind::Setup, message).at(Place::file(&literal))
    })?;
    for name in names_in(folder)? {
        if is_hidden(&name) && !is_hidden(first.as_os_str()) {
            continue;
        }
        let path = base.join(&name);
        if text == "**" && !after.is_empty() {
            // As in a shell, `**` does not follow links, which could lead in a circle.
            if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                expand(path, rest, matches)?;
            }
        } else if pattern.matches(&name.to_string_lossy()) {
            expand(path, after, matches)?;
        }
    }
    if text == "**" && !after.is_empty() { expand(base, after, matches) } else { Ok(()) }
}

fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    let names = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
    });
    let mut names = names.map_err(|cause| Error::io("list", folder, cause))?;
    names.sort();
    Ok(names)
}

/// A path that cannot be examined counts as existing, so that opening it reports why.
fn exists(path: &Path) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    let absent =
        |cause: io::Error| matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename);
    !path.symlink_metadata().is_err_and(absent)
}

fn is_glob(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'_' | b'.', ..])
}
