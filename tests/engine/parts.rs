//! Partitioners.

use mr_core::{Dataset, ErrorKind, Local, Record, partition};

use crate::{Folder, MIB, executors, parts, scrambled};

fn sizes(numbers: &[u64], parts: usize, local: &Local) -> Vec<usize> {
    let sorted = Dataset::from_slice(numbers).partition_by(partition::balanced(parts)).sort();
    let mut found = Vec::new();
    let report = sorted.for_each_on(local, |&n| found.push(n)).unwrap();
    assert!(found.is_sorted() && found.len() == numbers.len());
    let sizes = Vec::from_iter(report.parts.iter().map(|part| part.records as usize));
    let mut cut = 0;
    for size in &sizes {
        cut += size;
        assert!(cut == 0 || cut == found.len() || found[cut - 1] != found[cut], "a group is split");
    }
    assert_eq!(sizes.len(), parts);
    sizes
}

#[test]
fn balanced_parts_are_within_a_tenth_of_the_mean_whatever_the_input_order() {
    const COUNT: u64 = 60_000;
    let inputs: [Vec<u64>; 3] =
        [scrambled(COUNT).collect(), (0..COUNT).collect(), (0..COUNT).rev().collect()];
    for numbers in &inputs {
        for local in [Local::new(), Local::new().memory(MIB), Local::new().shrunk(20_000, 4)] {
            for parts in [8, 1000] {
                let mean = COUNT as usize / parts;
                let sizes = sizes(numbers, parts, &local);
                assert!(sizes.iter().all(|size| size.abs_diff(mean) <= mean / 10), "{sizes:?}");
            }
        }
    }
}

#[test]
fn balanced_splits_no_group_when_one_key_is_nine_tenths_or_there_are_three_keys() {
    let hot = Vec::from_iter(scrambled(5000).map(|n| if n % 10 > 0 { 500 } else { n % 1000 }));
    let three = Vec::from_iter(scrambled(5000).map(|n| n % 3));
    for local in &executors() {
        assert!(sizes(&hot, 8, local).iter().any(|&size| size > 4000));
        assert_eq!(sizes(&three, 8, local).iter().filter(|&&size| size > 0).count(), 3);
    }
}

#[test]
fn with_no_rows_every_part_exists_and_is_empty() -> mr_core::Result<()> {
    let folder = Folder::new();
    let lines = || Dataset::read(folder.file("in", ""));
    let sorted = [
        lines().partition_by(partition::balanced(3)).sort(),
        lines().partition_by(partition::hash(3)).sort(),
        lines().partition_by(partition::ranges(["a", "b"])).sort().take(5),
    ];
    for (name, sorted) in ["a", "b", "c"].into_iter().zip(sorted) {
        sorted.clone().write(folder.path(name)).run()?;
        assert_eq!(parts(&folder.path(name)), [""; 3]);
        sorted.persist()?.write(folder.path(&name.repeat(2))).run()?;
        assert_eq!(parts(&folder.path(&name.repeat(2))), [""; 3]);
    }
    Ok(())
}

#[test]
fn bad_bounds_and_counts_are_refused_before_any_input_is_read() {
    let lines = || Dataset::read("missing");
    let refused = [
        (
            lines().partition_by(partition::ranges(["f", "c"])).sort(),
            "bound 2 sorts before bound 1",
        ),
        (
            lines().partition_by(partition::ranges(["a", "c", "c"])).sort(),
            "bound 3 repeats bound 2",
        ),
        (lines().partition_by(partition::hash(0)).sort(), "from 1 to 100000 parts, not 0"),
        (lines().partition_by(partition::balanced(usize::MAX)).sort(), "from 1 to 100000 parts"),
    ];
    for (sorted, reason) in refused {
        let error = sorted.collect().unwrap_err();
        assert!(error.kind() == ErrorKind::Setup && error.message().contains(reason), "{error}");
    }
}

#[test]
fn bounds_follow_a_descending_key_of_several_fields() {
    #[derive(Record)]
    struct Sale(#[sort(group, desc)] String, #[sort(group)] u32, #[sort(asc)] u8);
    let sales = [("a", 1), ("b", 7), ("b", 6), ("c", 1)].map(|(a, b)| Sale(a.into(), b, 0));
    let sorted =
        Dataset::from_slice(&sales).partition_by(partition::ranges([("b", 7), ("a", 0)])).sort();
    let report = sorted.for_each(|_| ()).unwrap();
    assert_eq!(Vec::from_iter(report.parts.iter().map(|part| part.records)), [2, 1, 1]);
}

#[test]
fn a_custom_index_past_the_last_part_is_an_error_that_shows_the_key() {
    let folder = Folder::new();
    let lines = Dataset::read(folder.file("in", "a\nlong\nb\n"));
    let error = lines.partition_by(partition::custom(2, str::len)).sort().collect().unwrap_err();
    assert!(error.message().contains("the key \"long\" to part 4"), "{error}");
    assert_eq!(error.place(), None);
}

/// The parts were worked out with the reference implementation of XXH3.
#[test]
fn hash_parts_never_change() {
    let folder = Folder::new();
    let words = Dataset::from_slice(&["apple", "fig", "pear", ""]).map_ref(|word| *word);
    words.partition_by(partition::hash(11)).sort().write(folder.path("out")).run().unwrap();
    let parts = parts(&folder.path("out"));
    let part_of = |word| parts.iter().position(|part| part.lines().any(|line| line == word));
    assert_eq!(["apple", "fig", "pear", ""].map(part_of), [6, 10, 6, 1].map(Some));
}
