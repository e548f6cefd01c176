//! The bounds of `partition::balanced`, across tasks.
//!
//! Each task samples all the rows that it has sorted, at even steps of bytes, so the order of the
//! input does not matter. Its rows wait on its executor until the bounds are known.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::shuffle::{KeyLayout, row};

/// What the samples of all tasks may take together.
pub(super) const DRIVER_BYTES: usize = 64 << 20;
/// With this many keys from each task for each part, no bound is off by more than that fraction of
/// a part.
const KEYS_PER_PART: usize = 64;

/// Group keys in order, each standing for `step` bytes of rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Sample {
    step: u64,
    keys: Vec<Vec<u8>>,
}

/// Starts with a step of one byte, and doubles it whenever the sample is too large.
pub(super) struct Sampler {
    sample: Sample,
    layout: KeyLayout,
    most_keys: usize,
    most_bytes: usize,
    bytes: usize,
    /// How many bytes of rows have gone by, and which is to be sampled next.
    passed: u64,
    due: u64,
    seed: u64,
}

impl Sampler {
    pub fn new(layout: KeyLayout, parts: usize, most_bytes: usize, seed: u64) -> Self {
        let (sample, most_keys) = (Sample { step: 1, keys: Vec::new() }, 2 * KEYS_PER_PART * parts);
        Self { sample, layout, most_keys, most_bytes, bytes: 0, passed: 0, due: 0, seed }
    }

    /// Takes the next rows, in key order.
    pub fn offer(&mut self, rows: &[u8]) {
        for (_, row) in row::iter(rows) {
            self.passed += row.bytes().len() as u64;
            while self.due < self.passed {
                let group = &row.key()[..self.layout.group_len(row.key())];
                self.sample.keys.push(group.to_vec());
                self.bytes += cost(group);
                self.due += self.sample.step;
                let count = self.sample.keys.len();
                if count > self.most_keys || self.bytes > self.most_bytes && count > 1 {
                    self.halve();
                }
            }
        }
    }

    /// Tasks drop the odd or the even keys by chance. Otherwise all would err to the same side.
    fn halve(&mut self) {
        let Sample { step, keys } = &mut self.sample;
        let mut keeps = xxh3_64_with_seed(&step.to_le_bytes(), self.seed).is_multiple_of(2);
        keys.retain(|_| {
            keeps = !keeps;
            keeps
        });
        self.due += if keeps { *step } else { 0 };
        *step *= 2;
        self.bytes = keys.iter().map(|key| cost(key)).sum();
    }

    pub fn finish(self) -> Sample {
        self.sample
    }
}

/// The driver's cost of holding a key does not shrink with very short ones.
fn cost(key: &[u8]) -> usize {
    key.len().max(8)
}

/// The key that opens each part but the first, as rows. There is none if the samples are empty.
pub(super) fn bounds(samples: &[Sample], parts: usize) -> Vec<u8> {
    let weighed =
        samples.iter().flat_map(|it| it.keys.iter().map(|key| (key, u128::from(it.step))));
    let mut keys: Vec<_> = weighed.collect();
    keys.sort_unstable();
    let total: u128 = keys.iter().map(|(_, weight)| weight).sum();
    let (mut bounds, mut passed, mut part) = (Vec::new(), 0, 1);
    for (key, weight) in keys {
        passed += weight;
        while part < parts && part as u128 * total < passed * parts as u128 {
            row::push(&mut bounds, key, &[], &[]);
            part += 1;
        }
    }
    bounds
}

/// Sorted rows in stretches, each after the number of its part.
pub(super) fn cut<'r>(
    mut rows: &'r [u8],
    bounds: &'r [&[u8]],
) -> impl Iterator<Item = (usize, &'r [u8])> {
    std::iter::from_fn(move || {
        let (_, first) = row::iter(rows).next()?;
        let part = bounds.partition_point(|&bound| bound <= first.key());
        let later =
            bounds.get(part).and_then(|&end| row::iter(rows).find(|(_, row)| row.key() >= end));
        Some((part, rows.split_off(..later.map_or(rows.len(), |(offset, _)| offset))?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the keys fall in each part, when each list of them is one task's.
    fn part_sizes(tasks: &[Vec<u32>], parts: usize, sample_bytes: usize) -> Vec<usize> {
        let layout = KeyLayout { prefix: 0, group: |_| 4 };
        let rows_of = |keys: &Vec<u32>| {
            let (mut keys, mut rows) = (keys.clone(), Vec::new());
            keys.sort_unstable();
            keys.iter().for_each(|key| row::push(&mut rows, &key.to_be_bytes(), &[], &[]));
            rows
        };
        let tasks: Vec<_> = tasks.iter().map(rows_of).collect();
        let samples = (0..).zip(&tasks).map(|(seed, rows)| {
            let mut sampler = Sampler::new(layout, parts, sample_bytes, seed);
            sampler.offer(rows);
            sampler.finish()
        });
        let bounds = bounds(&samples.collect::<Vec<_>>(), parts);
        let bounds: Vec<_> = row::iter(&bounds).map(|(_, row)| row.key()).collect();
        let mut sizes = vec![0; parts];
        for (part, rows) in tasks.iter().flat_map(|rows| cut(rows, &bounds)) {
            sizes[part] += row::iter(rows).count();
        }
        sizes
    }

    fn assert_balanced(sizes: &[usize], total: usize) {
        assert_eq!(sizes.iter().sum::<usize>(), total);
        let mean = total / sizes.len();
        assert!(sizes.iter().all(|size| size.abs_diff(mean) <= mean / 10), "{sizes:?}");
    }

    fn scrambled(numbers: std::ops::Range<u32>) -> Vec<u32> {
        numbers.map(|number| xxh3_64_with_seed(&number.to_le_bytes(), 1) as u32).collect()
    }

    #[test]
    fn parts_are_even_for_sorted_input_and_for_tasks_of_any_size() {
        let sorted: Vec<_> =
            (0..10).map(|task| (task * 7000..(task + 1) * 7000).collect()).collect();
        assert_balanced(&part_sizes(&sorted, 7, 1 << 20), 70_000);
        let uneven = [scrambled(0..69_000), Vec::new(), (0..999).collect(), vec![u32::MAX]];
        assert_balanced(&part_sizes(&uneven, 7, 1 << 20), 70_000);
    }

    #[test]
    fn many_tasks_with_fewer_keys_each_than_parts_still_give_even_parts() {
        let tasks: Vec<_> = (0..4000).map(|task| scrambled(task * 50..(task + 1) * 50)).collect();
        assert_balanced(&part_sizes(&tasks, 8, 48), 200_000);
    }

    #[test]
    fn a_group_is_never_split_and_no_rows_give_empty_parts() {
        assert_eq!(part_sizes(&[vec![5; 100], vec![5; 100]], 3, 1 << 20), [0, 0, 200]);
        assert_eq!(part_sizes(&[Vec::new()], 3, 1 << 20), [0, 0, 0]);
    }
}
