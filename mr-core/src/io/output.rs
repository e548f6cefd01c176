//! Where to write.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Compression;

/// Where a job writes, and how.
///
/// A path converts into a folder of `part-r-00000`… and `_SUCCESS`. A folder or a file appears
/// whole or not at all. Standard output, pipes and devices are written as the job runs.
///
/// ```
/// use mr_core::{Compression, Output};
///
/// let output = Output::from("out").overwrite().compression(Compression::Gzip);
/// assert_eq!(output.to_string(), "folder out");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    pub(crate) target: Target,
    pub(crate) overwrite: bool,
    pub(crate) compression: Option<Compression>,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    Folder(PathBuf),
    File(PathBuf),
    Stdout,
}

impl Output {
    fn new(target: Target) -> Self {
        Self { target, overwrite: false, compression: None }
    }

    /// A folder with a file for each part.
    ///
    /// ```
    /// assert_eq!(mr_core::Output::folder("out").to_string(), "folder out");
    /// ```
    pub fn folder(path: impl AsRef<Path>) -> Self {
        Self::new(Target::Folder(path.as_ref().into()))
    }

    /// One file with all the parts in order.
    ///
    /// ```
    /// assert_eq!(mr_core::Output::file("sorted.txt").to_string(), "file sorted.txt");
    /// ```
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::new(Target::File(path.as_ref().into()))
    }

    /// Standard output, with all the parts in order.
    ///
    /// ```
    /// assert_eq!(mr_core::Output::stdout().to_string(), "standard output");
    /// ```
    pub fn stdout() -> Self {
        Self::new(Target::Stdout)
    }

    /// Replaces an existing output, once the new one is whole.
    ///
    /// A folder that holds anything but a job's output is still refused.
    ///
    /// ```
    /// let output = mr_core::Output::file("sorted.txt").overwrite();
    /// ```
    pub fn overwrite(mut self) -> Self {
        self.overwrite = true;
        self
    }

    /// Compresses the output. Without it, a [file](Self::file) follows its extension.
    ///
    /// ```
    /// use mr_core::{Compression, Output};
    ///
    /// let output = Output::from("out").compression(Compression::Zstd); // out/part-r-00000.zst
    /// ```
    pub fn compression(mut self, compression: Compression) -> Self {
        self.compression = Some(compression);
        self
    }
}

macro_rules! from_path {
    ($($path:ty),*) => {$(
        impl From<$path> for Output {
            fn from(path: $path) -> Self {
                Self::folder(path)
            }
        }
    )*};
}
from_path!(&str, String, &String, &Path, PathBuf, &PathBuf);

impl From<&Output> for Output {
    fn from(output: &Output) -> Self {
        output.clone()
    }
}

impl Target {
    /// The name that messages use.
    pub(super) fn name(&self) -> &Path {
        match self {
            Self::Folder(path) | Self::File(path) => path,
            Self::Stdout => Path::new("standard output"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.target {
            Target::Folder(_) => "folder ",
            Target::File(_) => "file ",
            Target::Stdout => "",
        };
        write!(f, "{kind}{}", self.target.name().display())
    }
}
