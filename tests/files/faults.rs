//! A small job that spills, with each of its I/O calls failing or killing it in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use mr_core::{Dataset, Output, partition};

use crate::support::*;

const ROWS: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    NewFolder,
    OldFolder,
    OldFile,
}

/// In the child: sorts `in` into `to/out`, and exits.
fn run_if_child() {
    let Some(root) = as_child() else { return };
    let out = root.join("to/out");
    let output = match std::env::var("TARGET").unwrap().as_str() {
        "NewFolder" => Output::folder(out),
        "OldFolder" => Output::folder(out).overwrite(),
        _ => Output::file(out).overwrite(),
    };
    let sorted = Dataset::read(root.join("in"))
        .parse::<u32>()
        .partition_by(partition::ranges([ROWS / 2]))
        .sort();
    let local = local().threads(1).shrunk(256, 2).spill_dir(root.join("spill"));
    match sorted.write(output).run_on(&local) {
        Ok(report) => assert!(report.spilled_bytes > 0 && report.merge_levels > 0),
        Err(error) => {
            eprintln!("error: {error}");
            process::exit(1);
        }
    }
    process::exit(0);
}

type Contents = BTreeMap<String, String>;

struct Trial {
    _scratch: Scratch,
    root: PathBuf,
    target: Target,
    old: Contents,
    new: Contents,
}

fn shim(scratch: &Scratch) -> PathBuf {
    let (source, shim) =
        (scratch.file("faults.c", include_str!("faults.c")), scratch.path("faults.so"));
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]).args([&shim, &source]).arg("-ldl");
    assert!(compiler.status().unwrap().success());
    shim
}

impl Trial {
    fn new(target: Target) -> Self {
        let scratch = Scratch::new();
        let lines = |numbers: &mut dyn Iterator<Item = u32>| {
            numbers.map(|n| format!("{n}\n")).collect::<String>()
        };
        scratch.file("in", lines(&mut (0..ROWS).rev()));
        let root = scratch.root().canonicalize().unwrap();
        fs::create_dir(root.join("spill")).unwrap();
        fs::create_dir(root.join("to")).unwrap();
        let old: &[&str] = match target {
            Target::NewFolder => &[],
            Target::OldFolder => &["to/out/part-r-00000", "to/out/part-r-00002", "to/out/_SUCCESS"],
            Target::OldFile => &["to/out"],
        };
        for name in old {
            scratch.file(name, "old");
        }
        let new = match target {
            Target::OldFile => [(String::new(), lines(&mut (0..ROWS)))].into(),
            _ => [
                ("_SUCCESS".into(), String::new()),
                ("part-r-00000".into(), lines(&mut (0..ROWS / 2))),
                ("part-r-00001".into(), lines(&mut (ROWS / 2..ROWS))),
            ]
            .into(),
        };
        Self { old: contents(&root.join("to/out")), _scratch: scratch, root, target, new }
    }

    fn run(&self, shim: &Path, faults: &[(&str, &str)]) -> (process::ExitStatus, String) {
        let mut job = child(&self.root);
        job.env("LD_PRELOAD", shim).env("FAULT_ROOT", &self.root).envs(faults.iter().copied());
        let result = job.env("TARGET", format!("{:?}", self.target)).output().unwrap();
        (result.status, String::from_utf8(result.stderr).unwrap())
    }

    fn output(&self) -> Contents {
        contents(&self.root.join("to/out"))
    }

    fn leftovers(&self) -> Vec<String> {
        let all = [names(&self.root.join("to")), names(&self.root.join("spill"))].concat();
        all.into_iter().filter(|name| name != "out").collect()
    }

    /// Runs a job that stages beside the output, and fails before its commit.
    fn run_a_neighbour(&self) {
        let job = Dataset::from_slice(&["x"]).parse::<u8>().write(self.root.join("to/other"));
        assert!(job.run_on(&local().threads(1)).is_err());
    }
}

/// Calls `judge` on a run for each I/O call, and makes sure that the important ones were reached.
fn at_each_call(
    faults: &[(&str, &str)],
    targets: &[Target],
    judge: impl Fn(&Trial, process::ExitStatus, &str),
) {
    run_if_child();
    let scratch = Scratch::new();
    let shim = shim(&scratch);
    for &target in targets {
        let mut calls = BTreeSet::new();
        for call in 1.. {
            let trial = Trial::new(target);
            let (status, stderr) =
                trial.run(&shim, &[faults, &[("FAULT_AT", &call.to_string())]].concat());
            let Some(injected) = stderr.split("injected: ").nth(1) else {
                assert!(status.success(), "{stderr}");
                assert_eq!((trial.output(), trial.leftovers()), (trial.new, Vec::new()));
                break;
            };
            calls.insert(injected.split(' ').next().unwrap().to_owned());
            judge(&trial, status, &stderr);
        }
        let read = if cfg!(mr_portable) { "lseek" } else { "pread" };
        let is_swapped = !cfg!(mr_portable) && faults.iter().all(|it| it.0 != "FAULT_NO_RENAMEAT2");
        let swap = (is_swapped && target != Target::OldFile).then_some("renameat2");
        for wanted in ["open", "mkdir", read, "write", "fsync"].into_iter().chain(swap) {
            assert!(calls.iter().any(|call| call.starts_with(wanted)), "no {wanted} in {calls:?}");
        }
    }
}

const ALL: [Target; 3] = [Target::NewFolder, Target::OldFolder, Target::OldFile];

fn judge_failure(trial: &Trial, status: process::ExitStatus, stderr: &str) {
    if trial.output() == trial.old {
        assert_eq!(status.code(), Some(1), "{stderr}");
        assert!(stderr.contains(&format!("error: {}", trial.root.display())), "{stderr}");
    } else {
        assert_eq!(trial.output(), trial.new, "{stderr}");
        assert!(status.success() || stderr.contains("is in place"), "{stderr}");
        // The failed call may be one that clears the staging, which is then left to the next job.
        trial.run_a_neighbour();
    }
    assert_eq!(trial.leftovers(), [""; 0], "{stderr}");
}

#[test]
fn a_failed_call_leaves_the_old_output_and_an_error_or_the_whole_new_output() {
    at_each_call(&[], &ALL, judge_failure);
}

#[test]
fn a_failed_call_is_as_harmless_where_names_cannot_be_swapped() {
    at_each_call(&[("FAULT_NO_RENAMEAT2", "")], &ALL[..2], judge_failure);
}

fn judge_kill(trial: &Trial, status: process::ExitStatus, stderr: &str, may_be_absent: bool) {
    assert_eq!(status.signal(), Some(9), "{stderr}");
    assert_eq!(names(&trial.root.join("spill")), [""; 0], "{stderr}");
    let is_whole = || trial.output() == trial.old || trial.output() == trial.new;
    assert!(is_whole() || (may_be_absent && !trial.root.join("to/out").exists()), "{stderr}");
    trial.run_a_neighbour();
    assert!(is_whole(), "{stderr}");
    assert_eq!(trial.leftovers(), [""; 0], "{stderr}");
}

#[test]
fn kill_9_at_any_call_leaves_a_whole_output_and_the_next_job_clears_the_rest() {
    at_each_call(&[("FAULT_KILL", "")], &ALL, |trial, status, stderr| {
        judge_kill(trial, status, stderr, cfg!(mr_portable));
    });
}

#[test]
fn where_names_cannot_be_swapped_the_next_job_restores_what_a_killed_one_set_aside() {
    let faults = [("FAULT_KILL", ""), ("FAULT_NO_RENAMEAT2", "")];
    at_each_call(&faults, &[Target::OldFolder], |trial, status, stderr| {
        judge_kill(trial, status, stderr, true)
    });
}

#[test]
fn a_full_disk_is_an_error_that_names_the_folder_and_leaves_nothing() {
    run_if_child();
    let scratch = Scratch::new();
    let shim = shim(&scratch);
    for (full, named) in [("spill", "spill"), ("to", "to/out")] {
        let trial = Trial::new(Target::OldFolder);
        let (status, stderr) =
            trial.run(&shim, &[("FAULT_FULL", trial.root.join(full).to_str().unwrap())]);
        assert_eq!(status.code(), Some(1));
        assert_says(
            Err::<(), _>(stderr),
            &[&format!("{}: ", trial.root.join(named).display()), "No space left"],
        );
        assert_eq!((trial.output(), trial.leftovers()), (trial.old, Vec::new()));
    }
}
