//! What each job writes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;

use crate::{Place, sample, scrambled};

fn with_sample(name: &str) -> Place {
    Place::with("in", fs::read(sample(name)).unwrap())
}

#[test]
fn salary_sort_and_sessions_reproduce_their_samples() {
    for (job, input, expected) in [
        ("salary-sort", "people.txt", "people.expected"),
        ("sessions", "clicks.csv", "clicks.expected"),
    ] {
        let output = with_sample(input).run(&format!("{job} in")).output();
        assert_eq!(output, fs::read(sample(expected)).unwrap());
    }
}

#[test]
fn text_as_windows_and_old_macs_save_it_gives_the_clean_result() {
    let jobs = ["salary-sort", "word-sort", "word-count", "sessions"];
    for (job, input) in jobs.into_iter().zip(["people.txt", "words.txt", "words.txt", "clicks.csv"])
    {
        let clean = fs::read_to_string(sample(input)).unwrap();
        let marked = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        let run = |saved: &[u8]| Place::with("in", saved).run(&format!("{job} in")).text();
        for saved in [clean.replace('\n', "\r").as_bytes(), marked.as_bytes(), &utf16] {
            assert_eq!(run(saved), run(clean.as_bytes()), "{job}");
        }
    }
}

#[test]
fn sessions_reads_its_three_columns_without_a_header() {
    let output = Place::new().feed("sessions - --no-header", b"al,1,/\nal,1802,/cart\n");
    assert_eq!(output.text(), "al,2,2\n");
}

#[test]
fn word_sort_with_bounds_reproduces_its_sample() {
    let place = with_sample("words.txt");
    assert_eq!(place.run("word-sort --bounds c,f in -o out").text(), "");
    let names = place.names("out");
    assert_eq!(names, ["_SUCCESS", "part-r-00000", "part-r-00001", "part-r-00002"]);
    for name in &names[1..] {
        let expected = fs::read(sample("words.expected").join(name)).unwrap();
        assert_eq!(fs::read(place.path("out").join(name)).unwrap(), expected);
    }
}

#[test]
fn salary_sort_keeps_ties_in_order_over_the_whole_range_of_salaries() {
    let salaries = [i32::MIN, -1, 0, 7, 123_456_789, i32::MAX];
    let mut people =
        Vec::from_iter(scrambled(30_000).map(|n| (n, n % 5, salaries[n as usize / 5 % 6])));
    let lines = people.iter().map(|(name, age, salary)| format!(" é{name}\t{age}  {salary}\r\n\n"));
    let place = Place::with("in", String::from_iter(lines));
    people.sort_by_key(|&(_, age, salary)| (Reverse(salary), age));
    let lines = people.iter().map(|(name, age, salary)| format!("{salary}  {age}    é{name}\n"));
    let expected = String::from_iter(lines);
    for options in ["--threads 1", "--threads 5 --partitions 3", "--memory 1MiB --compress-spills"]
    {
        assert!(place.run(&format!("salary-sort in {options}")).text() == expected, "{options}");
    }
}

#[test]
fn word_count_and_word_sort_agree_with_a_map() {
    let words =
        scrambled(50_000).map(|n| format!("{:x}{}", n % 9000, [" ", "\t", "\n\n"][n as usize % 3]));
    let text = String::from_iter(words);
    let mut counts = BTreeMap::new();
    text.split_whitespace().for_each(|word| *counts.entry(word).or_insert(0) += 1);
    let place = Place::with("in", &text);
    let counted =
        String::from_iter(counts.iter().map(|(word, count)| format!("{word}\t{count}\n")));
    assert!(place.run("word-count in --partitions 4").text() == counted);
    assert!(place.run("word-sort in").text().lines().eq(counts.into_keys()));
}

#[cfg(unix)]
#[test]
fn line_sort_agrees_with_the_systems_sort_on_any_bytes() {
    let bytes = scrambled(200_000).map(|n| b"\0\x01\x02ab\r\xFF\xEF\n"[n as usize % 9]);
    let place = Place::with("in", Vec::from_iter(bytes.chain(*b"no end")));
    let sort = std::process::Command::new("sort").env("LC_ALL", "C").arg(place.path("in")).output();
    assert!(place.run("line-sort in").output() == sort.unwrap().stdout);
}

#[test]
fn bad_input_gives_one_message_and_no_output() {
    let cases: [(&[u8], &str); 6] = [
        (b"a 1 2\n\nb x 3\n", "error: in:3: age: \"x\" is not a whole number\n"),
        (b"a 1 99999999999", "error: in:1: salary: \"99999999999\" does not fit i32\n"),
        (b"name age salary\na 1 2", "error: in:1: age: \"age\" is not a whole number\n"),
        (b"a,1,2", "error: in:1: age is missing from \"a,1,2\"; spaces or tabs split the fields\n"),
        (b"a 1 2 3", "error: in:1: \"3\" is one field too many"),
        (b"a 1 2\n\xE9 1 2", "error: in:2: the text is not valid UTF-8"),
    ];
    for (input, expected) in cases {
        let place = Place::with("in", input);
        let message = place.run("salary-sort in -o out").failure();
        assert!(message.starts_with(expected), "{message}");
        assert_eq!(place.names(""), ["in"]);
    }
    assert!(Place::new().run("line-sort missing").failure().starts_with("error: missing: "));
}
