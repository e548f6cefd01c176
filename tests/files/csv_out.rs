//! Writing CSV.

use std::collections::BTreeMap;
use std::fs;

use mr_core::{Compression, Dataset, Input, Output, partition};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::csv_in::{Row, rows};
use crate::support::*;

fn written<T: Serialize + Sync>(
    records: &[T],
    options: impl Fn(Output) -> Output,
) -> Result<String, String> {
    let scratch = Scratch::new();
    let job = Dataset::from_slice(records).write_csv(options(Output::file(scratch.path("out"))));
    job.run_on(&local()).map_err(|error| scratch.show(&error))?;
    Ok(fs::read_to_string(scratch.path("out")).unwrap())
}

fn read_back<T: Row + Serialize + Sync>(
    records: &[T],
    delimiter: char,
    missing: &str,
    names_delimiter: bool,
) -> Vec<T> {
    let scratch = Scratch::new();
    let text = written(records, |output| output.delimiter(delimiter).missing(missing)).unwrap();
    let input = Input::from(scratch.file("in", text)).missing([missing, "NA", "null"]);
    rows(&if names_delimiter { input.delimiter(delimiter) } else { input }, &in_pieces(30, 3))
        .unwrap()
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Wide {
    text: String,
    #[serde(rename = "odd, \"name\"", skip_serializing_if = "Option::is_none")]
    maybe: Option<String>,
    number: Option<i64>,
    float: f64,
    letter: char,
    truth: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Narrow {
    only: Option<String>,
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[a,;|\" \t\r\n\u{feff}\u{a0}=]{0,5}", "NA|null|-1|\\?|sep=;|text| ?", ".{0,8}"]
}

fn wide() -> impl Strategy<Value = Wide> {
    let number = option::of(prop_oneof![any::<i64>(), Just(-1)]);
    (text(), option::of(text()), number, any::<(f64, char, bool)>()).prop_map(
        |(text, maybe, number, (float, letter, truth))| Wide {
            text,
            maybe,
            number,
            float,
            letter,
            truth,
        },
    )
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn csv_reads_back_the_same(
        wide in vec(wide(), 0..8), texts in vec(option::of(text()), 0..8),
        delimiter in prop::sample::select(&[',', ';', '\t', '|'][..]), missing in "|NA|-1|\\?",
    ) {
        prop_assert_eq!(read_back(&wide, delimiter, &missing, false), wide);
        let narrow: Vec<_> = texts.iter().cloned().map(|only| Narrow { only }).collect();
        prop_assert_eq!(read_back(&narrow, delimiter, &missing, true), narrow);
        let pairs: Vec<_> = texts.iter().cloned().zip(texts.iter().rev().cloned()).collect();
        prop_assert_eq!(read_back(&pairs, delimiter, &missing, false), pairs);
        prop_assert_eq!(read_back(&texts, delimiter, &missing, true), texts);
    }

    #[test]
    fn the_csv_crate_reads_what_is_written(pairs in vec((text(), text()), 0..8)) {
        let text = written(&pairs, |output| output).unwrap();
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
        let read: Vec<(String, String)> = reader.into_deserialize().map(Result::unwrap).collect();
        prop_assert_eq!(read, pairs);
    }
}

#[test]
fn only_text_that_could_be_misread_is_quoted() {
    let texts = ["a b", "", " a", "a\t", "NA", "n/a", "a\"b", "a;b", "12"];
    let expected = "a b,\"\",\" a\",\"a\t\",\"NA\",\"n/a\",\"a\"\"b\",\"a;b\",12\n";
    assert_eq!(written(&[texts], |output| output).unwrap(), expected);
}

#[test]
fn a_spreadsheet_takes_no_text_for_a_formula_and_numbers_stay_numbers() {
    let row = ("=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1", "a;=1", -5, -0.5);
    let expected = "\"'=1+1\",\"'+1\",\"'-x\",\"'@SUM(A1)\",\"'\t=1\",\"' =1\",\"a;=1\",-5,-0.5\n";
    assert_eq!(written(&[row], Output::spreadsheet_safe).unwrap(), expected);
    let named = [BTreeMap::from([("=name", 1)])];
    assert_eq!(written(&named, Output::spreadsheet_safe).unwrap(), "\"'=name\"\n1\n");
}

#[test]
fn each_part_with_records_has_the_header_and_a_single_file_has_it_once() {
    let scratch = Scratch::new();
    let words = Dataset::from_slice(&["a", "z", "a"]).map_ref(|word| *word);
    let counts = words.partition_by(partition::ranges(["b", "c"])).sort().count();
    counts.clone().write_csv(scratch.path("parts")).run_on(&local()).unwrap();
    let parts: Vec<_> = contents(&scratch.path("parts")).into_values().collect();
    assert_eq!(parts, ["", "key,value\na,2\n", "", "key,value\nz,1\n"]);

    counts.clone().write_csv(Output::file(scratch.path("one"))).run_on(&local()).unwrap();
    assert_eq!(contents(&scratch.path("one"))[""], "key,value\na,2\nz,1\n");
    counts
        .clone()
        .write_csv(Output::file(scratch.path("bare")).no_header())
        .run_on(&local())
        .unwrap();
    assert_eq!(contents(&scratch.path("bare"))[""], "a,2\nz,1\n");

    let zipped = Output::from(scratch.path("zipped")).compression(Compression::Gzip);
    counts.clone().write_csv(zipped).run_on(&local()).unwrap();
    let read = Dataset::<mr_core::Keyed<String, u64>>::read_csv(scratch.path("zipped"));
    assert_eq!(read.collect().unwrap(), counts.collect().unwrap());
}

#[test]
fn what_could_not_be_read_back_is_refused() {
    let same = |output| output;
    assert_says(written(&[("a", [1, 2])], same), &["column 2 is a list or a struct"]);
    assert_says(written(&[vec![1], vec![1, 2]], same), &["the same columns"]);
    assert_says(written(&[vec![1, 2], vec![1]], same), &["the same columns"]);
    let maps = [BTreeMap::from([("a", 1)]), BTreeMap::from([("b", 1)])];
    assert_says(written(&maps, same), &["the same columns", "\"a\"", "\"b\""]);
    assert_says(written(&[1], |output| output.delimiter('"')), &["cannot be a delimiter"]);
    assert_says(written(&[1], |output| output.missing("a,b")), &["cannot spell a missing value"]);
}

#[test]
fn a_row_of_missing_values_reads_back_whatever_type_allows_them() {
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Wrapped(Option<u8>);
    #[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
    struct Nullable {
        #[serde(deserialize_with = "Option::deserialize")]
        custom: Option<u8>,
        wrapped: Wrapped,
        any: serde_json::Value,
    }
    let records = [Nullable { custom: None, wrapped: Wrapped(None), any: serde_json::Value::Null }];
    assert_eq!(read_back(&records, ',', "", false), records);
}
