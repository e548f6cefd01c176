//! Executors that die, tasks that stall, and a user who gives up.

use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use mr_core::{CancelToken, Counter, ErrorKind, Job, Spark, partition};

use crate::bed::{
    Bed, Person, SPLIT, assert_same_but_for_cuts, is_first, names_in, once, people_text,
    read_people, wait_until,
};

const PEOPLE: u64 = 22_000;
const MAPPED: Counter = Counter::new("mapped");
const REDUCED: Counter = Counter::new("reduced");

/// A sort, in which `fault` strikes once in each phase: late in a late task, when other tasks have
/// left blocks on the executor and this one has written some of its own.
fn sort(output: &str, fault: fn()) -> Job<'static> {
    let strike = move |phase: &str| {
        if Spark::is_worker() && is_first(phase) {
            fault();
        }
    };
    let mapped = read_people("people.txt").filter(move |person| {
        MAPPED.add(1);
        if person.name == "n21990" {
            strike("map");
        }
        true
    });
    let sorted = mapped.partition_by(partition::balanced(4)).sort().records();
    let reduced = sorted.filter(move |person: &Person| {
        REDUCED.add(1);
        if person.age == 499 {
            strike("reduce");
        }
        true
    });
    reduced.write(output)
}

fn stall() {
    loop {
        thread::park();
    }
}

fn assert_sorts_despite(bed: &Bed, spark: Spark, fault: fn()) {
    once(|| fs::write("people.txt", people_text(PEOPLE)).unwrap());
    let report = sort("out", fault).run_on(&spark.split_size(SPLIT)).unwrap();
    assert_eq!((report.counters["mapped"], report.counters["reduced"]), (PEOPLE, PEOPLE));
    sort("local", fault).run().unwrap();
    assert_same_but_for_cuts("out", "local");
    assert_eq!(names_in("."), ["local", "map", "out", "people.txt", "reduce", "tmp"]);
    bed.assert_no_process_is_left();
}

pub fn killing_an_executor_in_either_phase_changes_nothing(bed: &Bed) {
    assert_sorts_despite(bed, bed.cluster().conf("spark.speculation", "false"), || {
        Command::new("sh").args(["-c", &format!("kill -9 {}", parent_id())]).status().unwrap();
        stall();
    });
    let attempts = bed.attempts();
    let lost =
        attempts.iter().filter(|it| it["Task End Reason"]["Reason"] == "ExecutorLostFailure");
    let mut stages: Vec<_> = lost.map(|attempt| &attempt["Stage ID"]).collect();
    stages.dedup();
    assert_eq!(stages.len(), 2);
}

pub fn a_stalled_task_is_overtaken_and_no_row_is_doubled(bed: &Bed) {
    assert_sorts_despite(bed, bed.cluster(), stall);
    let attempts = bed.attempts();
    let copies = attempts.iter().filter(|attempt| attempt["Task Info"]["Speculative"] == true);
    assert!(copies.filter(|copy| copy["Task End Reason"]["Reason"] == "Success").count() >= 2);
}

pub fn a_cancelled_job_leaves_no_output_and_no_process(bed: &Bed) {
    once(|| fs::write("people.txt", people_text(PEOPLE)).unwrap());
    once(|| is_first("map"));
    let token = CancelToken::new();
    let spark = bed.cluster().conf("spark.speculation", "false").cancel_token(token.clone());
    let cancel = move || {
        wait_until("the last part is being written", || Path::new("reduce").exists());
        token.cancel();
    };
    once(|| thread::spawn(cancel));
    let error = sort(&bed.hdfs("out"), stall).run_on(&spark).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    bed.assert_no_process_is_left();
    assert_eq!(names_in("tmp"), [""; 0]);
    assert_eq!(names_in(bed.download()), [""; 0]);
}
