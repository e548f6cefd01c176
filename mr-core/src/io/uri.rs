//! Telling a URI from a path.

use std::path::Path;

use crate::{Error, ErrorKind, Place, Result};

/// `path` as a URI, if it starts with a scheme and a slash.
pub(crate) fn as_uri(path: &Path) -> Option<&str> {
    let text = path.to_str()?;
    let (scheme, _) = text.split_once(":/")?;
    let is_scheme = scheme.len() > 1
        && scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    is_scheme.then_some(text)
}

/// Without this, a job that was meant for a cluster would write into a folder named `hdfs:`.
pub(super) fn refuse_uri(path: &Path) -> Result<()> {
    let message =
        "only a job on Spark (--spark) opens a URI; if this is a local path, put ./ first";
    as_uri(path)
        .map_or(Ok(()), |_| Err(Error::new(ErrorKind::Setup, message).at(Place::file(path))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_uri_starts_with_a_scheme_and_a_slash() {
        let is_uri = |path: &str| super::as_uri(path.as_ref()).is_some();
        assert!(
            ["hdfs://node:9000/a", "hdfs:///a", "s3a://bucket/a", "file:/a"]
                .into_iter()
                .all(is_uri)
        );
        assert!(
            !["a.txt", "/a:/b", "./hdfs://a", "12:/a", "C:/a", "log:1"].into_iter().any(is_uri)
        );
    }
}
