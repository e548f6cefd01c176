//! What the targets that read files share.

use std::fmt::Debug;

use mr_core::{Dataset, Input, Local, Record};

/// Reads `bytes` as one piece and as many, which have to give the same records or the same error.
///
/// Bad rows are skipped for about half of all inputs. Only the others give their records.
pub fn read_whole_and_cut<T: Record<Owned: Debug + PartialEq> + 'static>(
    bytes: &[u8],
    source: impl FnOnce(Input) -> Dataset<'static, T>,
) -> Option<Vec<T::Owned>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let records = source(file.path().into());
    let skipped = bytes.len() as u64 % 2 * 5;
    let local = Local::new().threads(1).memory(16 << 20).skip_bad_rows(skipped);
    let read = |local: &Local| records.clone().collect_on(local).map_err(|error| error.to_string());
    let whole = read(&local);
    assert_eq!(read(&local.shrunk(16 + bytes.len() % 61, 2)), whole);
    whole.ok().filter(|_| skipped == 0)
}
