//! CSV gives the same wherever it is cut, and what it accepts the `csv` crate reads alike.
#![no_main]

use mr_core::Dataset;
use mr_fuzz::files::read_whole_and_cut;

#[derive(serde::Deserialize)]
struct Row {
    a: String,
    #[serde(default)]
    b: Option<i64>,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&mode, text)) = bytes.split_first() else { return };
    if mode & 1 == 0 {
        read_whole_and_cut(text, |input| {
            let input = input.skip_rows(u64::from(mode >> 7));
            Dataset::<Row>::read_csv(input).map(|row| (row.a.clone(), row.b))
        });
        return;
    }
    // The first row fixes the width, and keeps a byte order mark or a `sep=` line from mattering.
    let text = [b"a,b\n", text].concat();
    let read = read_whole_and_cut(&text, |input| {
        Dataset::<Vec<String>>::read_csv(input.delimiter(',').no_trim())
    });
    if let Some(rows) = read {
        let reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&text[..]);
        let theirs = reader.into_deserialize::<Vec<String>>().map(Result::unwrap);
        assert!(theirs.filter(|row| row.len() == 2).eq(rows));
    }
});
