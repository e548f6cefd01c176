//! Users' own counts.

use std::cell::RefCell;

thread_local! {
    /// A worker thread serves one job, so whatever is counted on it belongs to that job.
    static COUNTS: RefCell<Vec<(&'static str, u64)>> = const { RefCell::new(Vec::new()) };
}

/// A named count that a job's closures add to, and its [`Report`](crate::Report) totals.
///
/// Each job counts from zero. Adding takes no lock. Only the job's own threads count, so the
/// closure of `for_each`, which runs on the caller's, does not.
///
/// ```
/// use mr_core::{Counter, Dataset};
///
/// const ODD: Counter = Counter::new("odd");
///
/// let even = Dataset::from_slice(&[1u64, 2, 3]).filter(|n| {
///     ODD.add(n % 2);
///     n % 2 == 0
/// });
/// let report = even.for_each(|_| ())?;
/// assert_eq!(report.counter(ODD), 2);
/// # Ok::<(), mr_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter(pub(super) &'static str);

impl Counter {
    /// The counter of this name.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// Adds to the count of the job that is running on this thread.
    pub fn add(self, amount: u64) {
        COUNTS.with_borrow_mut(|counts| {
            match counts.iter_mut().find(|(name, _)| std::ptr::eq(*name, self.0)) {
                Some((_, count)) => *count = count.saturating_add(amount),
                None => counts.push((self.0, amount)),
            }
        });
    }
}

/// This thread's counts. A name may come more than once.
pub(crate) fn take() -> Vec<(&'static str, u64)> {
    COUNTS.take()
}
