//! Inputs that are hard on a sort.

use mr_core::{Dataset, Keyed, Local};

use crate::{MIB, scrambled};

#[test]
fn equal_keys_keep_their_input_order_when_spilled() {
    const COUNT: u32 = 1_000_000;
    let equal = Dataset::stream((0..COUNT).map(|value| Keyed { key: 7u32, value })).sort();
    let mut expected = 0..COUNT;
    let local = Local::new().threads(3).memory(16 * MIB);
    let report = equal.for_each_on(&local, |row| assert_eq!(Some(row.value), expected.next()));
    assert!(report.unwrap().spilled_bytes > 0 && expected.is_empty());
}

#[test]
fn sorted_reversed_and_saw_tooth_input_is_sorted_stably() {
    const COUNT: u32 = 200_000;
    let shapes: [fn(u32) -> u32; 4] = [|n| n, |n| COUNT - n, |n| n % 1000, |n| n.min(COUNT - n)];
    for shape in shapes {
        let mut rows = Vec::from_iter((0..COUNT).map(|value| Keyed { key: shape(value), value }));
        let found = [MIB, 256 * MIB].map(|memory| {
            Dataset::from_slice(&rows).sort().collect_on(&Local::new().memory(memory)).unwrap()
        });
        rows.sort_by_key(|row| row.key);
        assert!(found.iter().all(|found| *found == rows));
    }
}

#[test]
fn keys_that_share_ten_kilobytes_or_are_each_a_step_longer_are_sorted() {
    let shared = scrambled(2000).map(|n| format!("{}{}", "x".repeat(10_000), n % 500));
    let stepped = scrambled(2000).map(|n| "x".repeat(n as usize % 10_000));
    for mut keys in [Vec::from_iter(shared), Vec::from_iter(stepped)] {
        let found = [2 * MIB, 256 * MIB].map(|memory| {
            Dataset::from_slice(&keys).sort().collect_on(&Local::new().memory(memory)).unwrap()
        });
        keys.sort();
        assert!(found.iter().all(|found| *found == keys));
    }
}

#[test]
fn one_group_of_ten_times_the_budget_streams_through_reduce() {
    #[derive(mr_core::Record)]
    struct Click(#[sort(group)] bool, #[sort(asc)] u64, [u64; 12]);
    let times = scrambled(100_000);
    let clicks = Dataset::stream(times.clone().map(|time| Click(true, time, [time; 12])));
    let found = clicks.sort().reduce(|_, group, out| {
        while let Some(click) = group.next_ref() {
            out.emit(&click.2[11]);
        }
    });
    let mut expected = Vec::from_iter(times);
    expected.sort();
    assert!(found.collect_on(&Local::new().memory(MIB)).unwrap() == expected);
}
