//! Each distinct word, in byte order.

use mr_core::{Dataset, Input, Job, Output, partition};

pub fn job(input: Input, parts: usize, bounds: &[String], output: Output) -> Job<'static> {
    let words = Dataset::read(input).words();
    let sorted = match bounds {
        [] => words.partition_by(partition::balanced(parts)).sort(),
        _ => words.partition_by(partition::ranges(bounds)).sort(),
    };
    sorted.distinct_by_key().write(output)
}
