//! Jobs that fail. Each failure ends a session, and the next job's workers pass over it.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use mr_core::{Dataset, Error, ErrorKind, Input, Local, Spark, partition};

use crate::bed::{Bed, Person, SPLIT, names_in, once, people_text, read_people};

/// The log that the message names holds Spark's side of the story, and the message none of it.
#[track_caller]
fn assert_is(error: &Error, kind: ErrorKind, words: &str) {
    assert_eq!(error.kind(), kind, "{error}");
    let (own, log) = error.message().split_once("; Spark's log is ").unwrap();
    assert!(own.contains(words), "{error}");
    assert!(!own.contains('\n') && !own.contains("Exception"), "{error}");
    assert!(fs::read_to_string(log).unwrap().contains("SparkContext"));
}

fn offset_of(error: &Error, file: &str) -> usize {
    let place = error.place().unwrap();
    assert_eq!(place.path, Path::new(file));
    place.offset.unwrap() as usize
}

pub fn a_bad_record_ends_the_retries_and_is_reported_with_its_offset(bed: &Bed) {
    let text = people_text(20_000).replace("n15000 ", "n15000 x");
    once(|| fs::write("people.txt", &text).unwrap());
    let numbers = Dataset::read("people.txt").try_map(|line| {
        line.split(' ').nth(1).unwrap().parse::<u32>().map_err(|cause| {
            let tries = File::options().create(true).append(true).open("tries");
            tries.and_then(|mut tries| tries.write_all(b".")).unwrap();
            cause.into()
        })
    });
    let spark = bed.cluster().conf("spark.task.maxFailures", "1000").split_size(SPLIT);
    let error = numbers.sort().write("new/out").run_on(&spark).unwrap_err();

    assert_is(&error, ErrorKind::BadRecord, "invalid digit found in string");
    assert_eq!(offset_of(&error, "people.txt"), text.find("n15000 ").unwrap());
    assert!(error.stage().unwrap().starts_with(concat!("try_map at ", file!())));
    // Spark starts a retry before the driver hears of the failure, so a few may run.
    assert!((1..1000).contains(&fs::read("tries").unwrap().len()));
    assert_eq!(names_in("."), ["people.txt", "tmp", "tries"]);
    bed.assert_no_process_is_left();
}

pub fn a_panic_or_a_broken_promise_about_the_input_is_an_error(bed: &Bed) {
    let (spark, text) = (bed.one_jvm(), people_text(20_000));
    once(|| fs::write("people.txt", &text).unwrap());
    let checked = read_people("people.txt").map(|person| {
        assert!(person.name != "n15000", "not this one");
        person.age
    });
    let error = checked.collect_on(&spark).unwrap_err();
    assert_is(&error, ErrorKind::Panicked, concat!("panicked at ", file!()));
    assert_is(&error, ErrorKind::Panicked, "not this one");
    assert_eq!(offset_of(&error, "people.txt"), text.find("n15000 ").unwrap());

    let csv = format!("name,age,salary\n{}", text.replace(' ', ",").replace("n15000,", "\"n\n\","));
    once(|| fs::write("people.csv", &csv).unwrap());
    let rows = Dataset::<Person>::read_csv(Input::from("people.csv").single_line_rows());
    let error = rows.collect_on(&spark).unwrap_err();
    assert_is(&error, ErrorKind::Setup, "single_line_rows");
    assert_eq!(offset_of(&error, "people.csv"), csv.find('"').unwrap());

    // The two are in different tasks.
    once(|| fs::write("two bad", format!("bad\n{text}bad\n")).unwrap());
    let skipping = |limit| spark.clone().each_task(Local::new().skip_bad_rows(limit));
    let job = read_people("two bad").write("out");
    let report = read_people("two bad").for_each_on(&skipping(2), |_| ()).unwrap();
    assert_eq!((report.skipped_rows, report.parts[0].records), (2, 20_000));
    assert_is(&job.run_on(&skipping(1)).unwrap_err(), ErrorKind::BadRecord, "has 2 bad rows");
    assert!(!Path::new("out").exists());
}

pub fn a_worker_that_strays_from_the_driver_is_caught(bed: &Bed) {
    let (spark, numbers) = (bed.one_jvm(), || Dataset::from_slice(&[2u8, 1]));
    // A worker for the second job must get past this one, and so strays only until it has failed.
    let strays = Spark::is_worker() && !Path::new("failed").exists();
    let sorted = numbers().partition_by(partition::hash(2 + usize::from(strays))).sort();
    let error = sorted.collect_on(&spark).unwrap_err();
    assert_is(&error, ErrorKind::Setup, "(hash, 3 parts)\" where the driver has");
    fs::write("failed", "").unwrap();

    if let Err(error) = numbers().write("local").run() {
        eprintln!("{error}");
        std::process::exit(3);
    }
    let error = numbers().collect_on(&spark).unwrap_err();
    assert_is(&error, ErrorKind::Cluster, "exited with status 3");
    assert_is(&error, ErrorKind::Cluster, "a local job that writes cannot come before");
}
