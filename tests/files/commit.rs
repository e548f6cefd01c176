//! An output appears whole or not at all, and replaces only what it may.

use std::fs;
use std::sync::Barrier;

use mr_core::{Dataset, ErrorKind, Job, Output, partition};

use crate::support::*;

fn numbers(range: std::ops::Range<u32>, parts: usize, output: Output) -> Job<'static> {
    Dataset::stream(range).partition_by(partition::hash(parts)).sort().write(output)
}

#[test]
fn an_output_that_exists_is_refused_before_any_work() {
    let scratch = Scratch::new();
    scratch.file("folder/_SUCCESS", "");
    scratch.file("file", "old");
    for output in [Output::folder(scratch.path("folder")), Output::file(scratch.path("file"))] {
        let error =
            Dataset::from_slice(&[1]).filter(|_| panic!("it ran")).write(output).run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutputExists);
        assert!(error.message().contains("Output::overwrite"), "{error}");
    }
    assert_eq!(names(scratch.root()), ["file", "folder"]);
}

#[test]
fn overwrite_refuses_what_is_not_a_jobs_output() {
    let scratch = Scratch::new();
    scratch.file("mixed/part-r-00000", "old");
    scratch.file("mixed/thesis.txt", "precious");
    scratch.file("nested/part-r-00000/thesis.txt", "precious");
    for (output, reason) in [
        (Output::folder(scratch.path("mixed")), "\"thesis.txt\""),
        (Output::folder(scratch.path("nested")), "\"part-r-00000\""),
        (Output::folder(scratch.path("mixed/thesis.txt")), "it is a file"),
        (Output::file(scratch.path("mixed")), "it is a folder"),
    ] {
        let result = numbers(0..3, 1, output.overwrite()).run();
        assert_says(result.map_err(|error| scratch.show(&error)), &["will not overwrite", reason]);
    }
    assert_eq!(Vec::from_iter(contents(&scratch.path("mixed")).values()), ["old", "precious"]);
}

#[test]
fn a_file_that_appears_in_the_old_output_while_the_job_runs_is_kept() {
    let scratch = Scratch::new();
    scratch.file("out/_SUCCESS", "");
    let records =
        Dataset::from_slice(&[1]).filter(|_| scratch.file("out/notes", "precious").exists());
    let error = records.write(Output::from(scratch.path("out")).overwrite()).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutputExists);
    assert_eq!(contents(&scratch.path("out"))["notes"], "precious");
}

#[test]
fn a_job_may_overwrite_its_own_input_and_no_old_part_stays() {
    let scratch = Scratch::new();
    let out = scratch.path("out");
    numbers(0..500, 20, (&out).into()).run_on(&local()).unwrap();
    let job = Dataset::read(&out).parse::<u32>().sort().write(Output::from(&out).overwrite());
    job.run_on(&in_pieces(300, 3)).unwrap();
    let sorted: String = (0..500).map(|number| format!("{number}\n")).collect();
    assert_eq!(
        contents(&out),
        [("_SUCCESS".into(), String::new()), ("part-r-00000".into(), sorted.clone())].into()
    );

    let part = out.join("part-r-00000");
    Dataset::read(&part).write(Output::file(&part).overwrite()).run_on(&in_pieces(30, 3)).unwrap();
    assert_eq!(fs::read_to_string(part).unwrap(), sorted);
    assert_eq!(names(scratch.root()), ["out"]);
}

#[test]
fn jobs_that_commit_to_one_folder_at_once_leave_one_whole_output() {
    for overwrite in [false, true].repeat(8) {
        let (scratch, barrier) = (Scratch::new(), Barrier::new(4));
        let run = |id: usize| {
            let output = Output::from(scratch.path("out"));
            let id = [id];
            let records = Dataset::from_slice(&id).flat_map(|&id, out| {
                barrier.wait();
                out.emit_all((0..40).map(|row| (row, id)));
            });
            let sorted = records.partition_by(partition::hash(id[0] + 1)).sort();
            let output = if overwrite { output.overwrite() } else { output };
            sorted
                .write_with(output, |record, line| line.push(record.1))
                .run_on(&local().threads(1))
        };
        let results = std::thread::scope(|scope| {
            [0, 1, 2, 3].map(|id| scope.spawn(move || run(id))).map(|job| job.join().unwrap())
        });

        let parts = contents(&scratch.path("out"));
        let winner = parts.len() - 2;
        assert_eq!(parts.into_values().collect::<String>(), format!("{winner}\n").repeat(40));
        for (id, result) in results.into_iter().enumerate() {
            let expected = (!overwrite && id != winner).then_some(ErrorKind::OutputExists);
            assert_eq!(result.as_ref().err().map(|error| error.kind()), expected, "{result:?}");
        }
        assert_eq!(names(scratch.root()), ["out"]);
    }
}

#[test]
fn a_job_that_fails_or_panics_leaves_not_even_the_folders_above_its_output() {
    let scratch = Scratch::new();
    let out = scratch.path("a/b/out");
    assert!(Dataset::from_slice(&["1", "x"]).parse::<u8>().write(&out).run().is_err());
    let panicking = || Dataset::from_slice(&[1]).filter(|_| panic!("on purpose")).write(&out).run();
    assert!(std::panic::catch_unwind(panicking).is_err());
    assert!(names(scratch.root()).is_empty());
}

#[test]
#[cfg(unix)]
fn an_overwritten_output_keeps_its_permissions_and_the_link_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = Scratch::new();
    let (file, link) = (scratch.file("file", "old"), scratch.path("link"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    numbers(7..8, 1, Output::file(&link).overwrite()).run().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&file).unwrap(), "7\n");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
#[cfg(unix)]
fn a_named_pipe_is_written_directly() {
    let scratch = Scratch::new();
    let path = scratch.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| numbers(1..3, 1, Output::file(&path)).run().unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "1\n2\n");
    });
}
