//! Paths, as payloads only: their order depends on the platform.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::record::{Enclosing, Reader, Record, Schema, encode_bytes};

impl Record for Path {
    type Owned = PathBuf;

    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        platform::to_bytes(self).map(|bytes| encode_bytes(bytes, out))
    }

    fn decode(input: &mut Reader<'_>) -> Result<PathBuf> {
        platform::from_bytes(input.counted_bytes()?).map(Self::to_owned)
    }

    fn schema(_: &mut Enclosing) -> Schema {
        Schema::new("path")
    }
}

impl Record for PathBuf {
    type Owned = Self;

    fn encode_value(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_path().encode_value(out)
    }

    fn decode(input: &mut Reader<'_>) -> Result<Self> {
        Path::decode(input)
    }

    fn schema(enclosing: &mut Enclosing) -> Schema {
        Path::schema(enclosing)
    }
}

#[cfg(all(unix, not(mr_portable)))]
mod platform {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use crate::Result;

    pub fn to_bytes(path: &Path) -> Result<&[u8]> {
        Ok(path.as_os_str().as_bytes())
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<&Path> {
        Ok(OsStr::from_bytes(bytes).as_ref())
    }
}

#[cfg(not(all(unix, not(mr_portable))))]
mod platform {
    use std::path::Path;

    use crate::record::corrupt;
    use crate::{Error, ErrorKind, Result};

    pub fn to_bytes(path: &Path) -> Result<&[u8]> {
        let refusal = || format!("cannot store the path {}: it is not Unicode", path.display());
        path.to_str().map(str::as_bytes).ok_or_else(|| Error::new(ErrorKind::Encode, refusal()))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<&Path> {
        str::from_utf8(bytes).map(Path::new).map_err(|_| corrupt("a path is not UTF-8"))
    }
}
