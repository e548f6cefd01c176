//! The command line with `--spark`.

use std::fs;
use std::process::Command;

use crate::bed::{Bed, assert_same_but_for_cuts, names_in, parts, people, people_text, variable};

/// Each job's name, input and own flags.
const JOBS: [(&str, &str, &[&str]); 5] = [
    ("salary-sort", "people.txt", &["--partitions", "3"]),
    ("word-sort", "people.txt", &["--bounds", "3,n'\" 5"]),
    ("word-count", "people.txt", &["--partitions", "2"]),
    ("line-sort", "bytes", &["--memory", "1MiB"]),
    ("sessions", "clicks.csv", &["--partitions", "2", "--single-line-rows"]),
];

fn write_inputs() {
    let people = people(150_000);
    fs::write("people.txt", people_text(150_000)).unwrap();
    let lines =
        people.iter().flat_map(|it| [it.name.as_bytes(), b"\xff\r\0\xef\xbb\xbf\r\n"].concat());
    fs::write("bytes", lines.collect::<Vec<_>>()).unwrap();
    let click = |(index, it): (u32, &crate::bed::Person)| {
        format!("\"/{}, \"\"x\"\"\";u{};{}\r\n", it.name, it.age, it.salary * 50 + index)
    };
    let clicks: String = (0..).zip(&people[..90_000]).map(click).collect();
    fs::write("clicks.csv", format!("\u{feff}Clicks in May\r\nPage;User;Time\r\n{clicks}"))
        .unwrap();
}

fn run(arguments: &[&[&str]]) -> Vec<u8> {
    let arguments = arguments.concat();
    let output = Command::new(env!("CARGO_BIN_EXE_mr-examples")).args(&arguments).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{arguments:?}");
    assert!(output.status.success());
    output.stdout
}

pub fn every_example_equals_its_local_output_from_local_files(_: &Bed) {
    write_inputs();
    let spark = ["--spark", &variable("MR_SPARK_MASTER"), "--split-size", "700kB"];
    for (job, input, flags) in JOBS {
        if job == "word-count" {
            assert!(run(&[&[job, input], flags, &spark]) == run(&[&[job, input], flags]));
            continue;
        }
        let output = format!("{job}, \"on\" Spark");
        run(&[&[job, input, "-o", job], flags]);
        run(&[&[job, input, "-o", &output], flags, &spark]);
        assert_same_but_for_cuts(&output, job);
    }
    assert!(parts("word-sort, \"on\" Spark") == parts("word-sort"));
    assert_eq!(names_in("tmp"), [""; 0]);
}

pub fn every_example_equals_its_local_output_from_hdfs(bed: &Bed) {
    write_inputs();
    bed.upload(2, &["people.txt", "bytes", "clicks.csv"]);
    let spark =
        ["--spark", &variable("MR_SPARK_MASTER"), "--spark-conf", "spark.app.name=a, \"b\"=c"];
    for (job, input, flags) in JOBS {
        run(&[&[job, input, "-o", job], flags]);
        run(&[&[job, &bed.hdfs(input), "-o", &bed.hdfs(job)], flags, &spark]);
    }
    let hdfs = bed.download();
    assert_eq!(names_in(&hdfs).len(), 3 + JOBS.len());
    JOBS.iter().for_each(|(job, ..)| assert_same_but_for_cuts(hdfs.join(job), job));
}
