//! Each word with its count, in byte order.

use mr_core::{Dataset, Input, Job, Output, partition};

pub fn job(input: Input, parts: usize, output: Output) -> Job<'static> {
    Dataset::read(input)
        .words()
        .partition_by(partition::balanced(parts))
        .sort()
        .count()
        .write_with(output, |word, line| line.push((&word.key, "\t", word.value)))
}
