//! The signals that stop a job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result};

/// Stops jobs from another thread. Clones share one flag, which stays set.
///
/// A cancelled job ends within 250 ms, apart from a running closure or a blocked call, and leaves
/// nothing behind.
///
/// ```
/// use mr_core::{CancelToken, Dataset, ErrorKind, Local};
///
/// let token = CancelToken::new();
/// let local = Local::new().cancel_token(token.clone());
/// let endless = Dataset::stream(0u64..).filter(|&n| {
///     if n == 1000 {
///         token.cancel();
///     }
///     true
/// });
/// assert_eq!(endless.sort().collect_on(&local).unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks every job that has this token to stop. It is safe in a signal handler.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

const NO_TASK: u64 = u64::MAX;

/// One job's reasons to stop. Its tasks are numbered from 1.
#[derive(Clone)]
pub(crate) struct Stop {
    token: CancelToken,
    /// Tasks after this one stop. Older ones go on, since one may yet find an earlier bad record.
    last_task: Arc<AtomicU64>,
}

impl Stop {
    pub fn new(token: CancelToken) -> Self {
        Self { token, last_task: Arc::new(NO_TASK.into()) }
    }

    pub fn stop_after(&self, task: u64) {
        self.last_task.fetch_min(task, Relaxed);
    }

    pub fn stop_all(&self) {
        self.stop_after(0);
    }

    /// Whether any task should stop.
    #[inline(always)]
    pub fn is_raised(&self) -> bool {
        self.last_task.load(Relaxed) != NO_TASK || self.token.is_cancelled()
    }

    /// Fails if `task` should stop.
    #[inline]
    pub fn check_task(&self, task: u64) -> Result<()> {
        if self.last_task.load(Relaxed) < task { Err(cancelled()) } else { self.check_token() }
    }

    /// Fails if the job cannot succeed any more.
    pub fn check(&self) -> Result<()> {
        self.check_task(NO_TASK)
    }

    /// Fails if the user cancelled the job.
    #[inline]
    pub fn check_token(&self) -> Result<()> {
        if self.token.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }
}

#[cold]
pub(crate) fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the job was cancelled")
}
