//! Parallel reading at tiny piece sizes, against one thread of the `csv` crate.

use mr_core::{Dataset, Input};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

fn table() -> impl Strategy<Value = Vec<Vec<String>>> {
    let cell = prop_oneof![3 => "[ab,;\" \r\né€]{0,8}", 1 => "[a,\n\"]{20,60}", 1 => "[,\n]{0,4}"];
    (2..5usize).prop_flat_map(move |width| vec(vec(cell.clone(), width), 0..20))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn well_formed_input_reads_as_the_csv_crate_reads_it(
        table in table(), delimiter in prop::sample::select(&b",;\t|"[..]), line_end in 0..3usize,
        quotes_all: bool, cuts_last_end: bool, zipped: bool, piece in 12..80usize, threads in 1..5usize,
    ) {
        use csv::{QuoteStyle, Terminator};
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator([Terminator::CRLF, Terminator::Any(b'\n'), Terminator::Any(b'\r')][line_end])
            .quote_style(if quotes_all { QuoteStyle::Always } else { QuoteStyle::Necessary })
            .from_writer(Vec::new());
        table.iter().for_each(|row| writer.write_record(row).unwrap());
        let mut bytes = writer.into_inner().unwrap();
        if cuts_last_end {
            bytes.pop();
        }
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.delimiter(delimiter).has_headers(false).from_reader(&bytes[..]);
        let expected: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
        prop_assert_eq!(&expected, &table);

        let scratch = Scratch::new();
        let path = if zipped { scratch.file("in.gz", gzip(bytes)) } else { scratch.file("in", bytes) };
        let input = Input::from(path).delimiter(delimiter.into()).no_trim();
        let read = Dataset::<Vec<String>>::read_csv(input).collect_on(&in_pieces(piece, threads));
        prop_assert_eq!(read.unwrap(), expected);
    }

    #[test]
    fn any_input_gives_the_same_rows_skips_and_error_wherever_it_is_cut(
        body in "(a|b|,|,|;| |\"|\"\"|,\"|\"\n|\n|\r|\r\n){0,80}", trims: bool, piece in 12..40usize,
    ) {
        #[derive(serde::Deserialize)]
        struct Pair { a: String, b: Option<String> }
        let scratch = Scratch::new();
        let input = Input::from(scratch.file("in", format!("a,b\n{body}")));
        let pairs = Dataset::<Pair>::read_csv(if trims { input } else { input.no_trim() });
        let read = |local: mr_core::Local, log| {
            let local = local.skip_bad_rows(99).write_bad_rows(scratch.path(log));
            let pairs = pairs.clone().map(|pair| (pair.a.clone(), pair.b.clone())).collect_on(&local);
            (pairs.map_err(|error| error.to_string()), contents(&scratch.path(log)))
        };
        prop_assert_eq!(read(in_pieces(piece, 3), "cut"), read(local().threads(1), "whole"));
    }
}
