//! Lines of any bytes, in byte order.

use mr_core::{Dataset, Input, Job, Output, partition};

pub fn job(input: Input, parts: usize, output: Output) -> Job<'static> {
    Dataset::read_bytes(input).partition_by(partition::balanced(parts)).sort().write(output)
}
