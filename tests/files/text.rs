//! Lines, encodings and compression.

use std::io::Read;

use mr_core::{Compression, Dataset, ErrorKind, Input, Output};
use proptest::prelude::*;

use crate::support::*;

fn lines_of(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: fn(Input) -> Input,
) -> Result<Vec<String>, String> {
    let scratch = Scratch::new();
    let lines = Dataset::read(options(scratch.file(name, bytes).into()));
    at_every_cut(|local| lines.clone().collect_on(local).map_err(|error| scratch.show(&error)))
}

fn lines(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    lines_of(name, bytes, |input| input)
}

fn numbered(count: usize) -> String {
    (0..count).map(|number| format!("line {number}\n")).collect()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn lines_are_the_same_wherever_a_crlf_or_a_character_is_cut(
        text in "[a\u{e9}\u{20ac}\u{1f980}\r\n]{0,120}", piece in 12..50usize, threads in 1..5usize,
        zipped: bool, wide: bool, skipped in 0..3usize,
    ) {
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let bytes = if wide { utf16.collect() } else { text.clone().into_bytes() };
        let scratch = Scratch::new();
        let path = if zipped { scratch.file("in.gz", gzip(bytes)) } else { scratch.file("in", bytes) };
        let input = Input::from(path).skip_rows(skipped as u64);
        let read = Dataset::read(input).collect_on(&in_pieces(piece, threads)).unwrap();
        let plain = text.replace("\r\n", "\n").replace('\r', "\n");
        prop_assert_eq!(read, plain.lines().skip(skipped).collect::<Vec<_>>());
    }

    #[test]
    fn byte_lines_keep_every_byte_but_lf(
        bytes in prop::collection::vec(prop::sample::select(&b"\xEF\xBB\xBF\xFF\xFE\r\n\n\0"[..]), 0..120),
        piece in 12..50usize,
    ) {
        let scratch = Scratch::new();
        let read = Dataset::read_bytes(scratch.file("in", &bytes)).collect_on(&in_pieces(piece, 3));
        let expected = std::io::BufRead::split(&bytes[..], b'\n').map(Result::unwrap);
        prop_assert_eq!(read.unwrap(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_last_line_with_no_end_stays_its_own_and_no_file_keeps_its_byte_order_mark() {
    let scratch = Scratch::new();
    scratch.file("a", "\u{feff}one\ntwo, which is longer");
    scratch.file("b.gz", gzip("\u{feff}three"));
    scratch.file("c", b"\xFE\xFF\0f\0o\0u\0r");
    scratch.file("d", "\u{feff}");
    let read = at_every_cut(|local| Dataset::read(scratch.root()).collect_on(local).unwrap());
    assert_eq!(read, ["one", "two, which is longer", "three", "four"]);
}

#[test]
fn invalid_text_is_an_error_with_its_line_and_the_option() {
    let latin = b"one\r\ntwo\rthree, four\ncaf\xE9\nna\xEFve\n";
    assert_says(lines("in", latin), &["in:4: the text is not valid UTF-8", "Input::encoding"]);
    let named = lines_of("in", latin, |input| input.encoding("windows-1252"));
    assert_eq!(named.unwrap()[3..], ["café", "naïve"]);
    assert_says(lines("in", b"\xFF\xFEa\0\n\0\0\xD8"), &["in:2: the text is not valid UTF-16LE"]);
    assert_says(lines_of("in", "", |input| input.encoding("klingon")), &["not a known encoding"]);
}

#[test]
fn a_byte_order_mark_overrides_a_named_encoding() {
    assert_eq!(lines_of("in", "\u{feff}é", |input| input.encoding("latin1")).unwrap(), ["é"]);
}

#[test]
fn every_member_of_a_concatenated_file_is_read() {
    let members = ["one\ntw", "", "o\nthree\n"];
    assert_eq!(lines("in.GZ", members.map(gzip).concat()).unwrap(), ["one", "two", "three"]);
    let frames = members.map(|text| zstd::encode_all(text.as_bytes(), 1).unwrap());
    assert_eq!(lines("in.zst", frames.concat()).unwrap(), ["one", "two", "three"]);
}

#[test]
fn a_compressed_file_cut_anywhere_is_an_error() {
    let (text, scratch) = (numbered(30), Scratch::new());
    let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
    for (name, bytes) in [("in.gz", gzip(&text)), ("in.zst", zstd)] {
        for length in 0..bytes.len() {
            let read = Dataset::read(scratch.file(name, &bytes[..length])).collect_on(&local());
            let error = read.expect_err(&format!("{name} cut to {length} bytes"));
            assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}");
            assert!(scratch.show(&error).starts_with(name), "{error}");
        }
    }
}

#[test]
fn compressed_data_without_its_extension_names_the_option() {
    assert_says(
        lines("in.txt", gzip("one")),
        &["in.txt:1", "looks like gzip", "Input::compression"],
    );
    let named = lines_of("in.txt", gzip("one"), |input| input.compression(Compression::Gzip));
    assert_eq!(named.unwrap(), ["one"]);
}

#[test]
fn a_zstd_window_beyond_the_budget_is_refused_with_a_budget_that_reads_it() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(24).unwrap();
    std::io::Write::write_all(&mut encoder, numbered(50_000).as_bytes()).unwrap();
    let scratch = Scratch::new();
    let lines = Dataset::read(scratch.file("in.zst", encoder.finish().unwrap()));
    let error = lines.clone().collect_on(&local().memory(16 << 20)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let mib = error.message().split(' ').rev().nth(1).unwrap().parse::<usize>().unwrap();
    assert_eq!(lines.collect_on(&local().memory(mib << 20)).unwrap().len(), 50_000);
}

#[test]
fn other_programs_decompress_the_output_even_when_it_is_empty() {
    for count in [0, 3000] {
        let (text, scratch) = (numbered(count), Scratch::new());
        let lines = Dataset::read(scratch.file("in", &text));
        let folder = Output::from(scratch.path("out")).compression(Compression::Zstd);
        lines.clone().write(folder).run_on(&in_pieces(3000, 3)).unwrap();
        lines.write(Output::file(scratch.path("out.gz"))).run_on(&in_pieces(3000, 3)).unwrap();

        let open = |name| std::fs::File::open(scratch.path(name)).unwrap();
        assert_eq!(zstd::decode_all(open("out/part-r-00000.zst")).unwrap(), text.as_bytes());
        let mut unzipped = String::new();
        flate2::read::MultiGzDecoder::new(open("out.gz")).read_to_string(&mut unzipped).unwrap();
        assert_eq!(unzipped, text);
    }
}

#[test]
fn a_line_over_the_limit_is_refused_with_its_place_and_the_setting() {
    let scratch = Scratch::new();
    let read = |length| {
        let lines = Dataset::read(scratch.file("in", format!("a\r\n{}\r\nb", "x".repeat(length))));
        at_every_cut(|local| {
            let report = lines.clone().filter(|_| false).collect_on(&local.clone().max_record(100));
            report.map_err(|error| scratch.show(&error))
        })
    };
    assert_eq!(read(100), Ok(Vec::new()));
    for length in [101, 5000] {
        assert_says(read(length), &["in:2: ", "limit of 100 bytes", "Local::max_record"]);
    }
}
