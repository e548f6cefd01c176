//! Times, addresses and non-zero integers from `std`, each stored as the numbers it is made of.

use std::time::Duration;

/// Implements both traits for a type that converts without loss to a simpler one.
macro_rules! stored_as {
    ($type:ty, $name:expr, $stored:ty, $to:expr, $from:expr) => {
        $crate::record::record_as!($type, $name, $stored, $to, $from);
        $crate::key::key_as!($type, $name, exact: true, $stored, $to, $from);
    };
}

const NANOS_PER_SECOND: u32 = 1_000_000_000;

stored_as!(
    Duration,
    "duration",
    (u64, u32),
    |duration| (duration.as_secs(), duration.subsec_nanos()),
    |(seconds, nanos)| (nanos < NANOS_PER_SECOND).then(|| Duration::new(seconds, nanos))
);
