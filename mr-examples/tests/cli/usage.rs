//! Arguments, streams and signals.

use std::fs;
use std::io::Read;

use crate::Place;

#[test]
fn wrong_usage_exits_with_two() {
    let wrong = [
        "",
        "no-such-job in",
        "line-sort",
        "line-sort in --memory lots",
        "line-sort in --threads 0",
        "line-sort in --partitions 0",
        "word-sort in --bounds c --partitions 2",
    ];
    for arguments in wrong {
        assert_eq!(Place::with("in", "").run(arguments).code, Some(2), "{arguments}");
    }
}

#[test]
fn a_dash_is_standard_input() {
    assert_eq!(Place::with("in", "c\na").feed("line-sort in -", b"b\n").text(), "a\nb\nc\n");
}

#[test]
fn an_existing_output_is_replaced_only_on_request() {
    let place = Place::with("in", "b\na\n");
    place.run("line-sort in -o out").output();
    assert!(place.run("word-count in -o out").failure().contains("--overwrite"));
    place.run("word-count out -o out --overwrite").output();
    assert_eq!(fs::read_to_string(place.path("out/part-r-00000")).unwrap(), "a\t1\nb\t1\n");
}

#[test]
fn explain_prints_the_plan_and_runs_nothing() {
    let place = Place::new();
    let plan = place.run("salary-sort missing -o out --partitions 4 --explain").text();
    assert!(plan.contains("shuffle by salary(desc), age (balanced, 4 parts)"), "{plan}");
    assert_eq!(place.names(""), [""; 0]);
}

#[test]
fn the_report_draws_the_size_of_each_part() {
    let outcome = Place::with("in", "a b c d").run("word-sort in --bounds b --report");
    let parts = outcome.stderr.lines().filter(|line| line.starts_with("part "));
    assert_eq!(Vec::from_iter(parts.map(|line| line.matches('█').count())), [14, 40]);
    assert_eq!(outcome.stdout, b"a\nb\nc\nd\n");
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let place = Place::with("in", "a line\n".repeat(200_000));
    let mut child = place.command("line-sort in").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 7]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_job_and_leaves_nothing() {
    use std::io::Write;

    let place = Place::new();
    let mut child =
        place.command("line-sort - -o out --memory 16MiB --spill-dir .").spawn().unwrap();
    let (mut stdin, lines) = (child.stdin.take().unwrap(), "a line\n".repeat(500_000));
    stdin.write_all(lines.as_bytes()).unwrap();
    assert_eq!(place.names("").len(), 1, "the output is being staged");
    let kill = std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status();
    assert!(kill.unwrap().success());
    while stdin.write_all(lines.as_bytes()).is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.stderr, b"error: the job was cancelled\n");
    assert_eq!((output.status.code(), place.names("").len()), (Some(130), 0));
}
