//! What long-running code asks of whoever runs it.

use crate::Result;

/// One task's link to its job.
///
/// Tasks are numbered in input order and start in that order, so the oldest running task never
/// waits for a younger one.
pub(crate) trait Control {
    /// Fails once the task should stop: the job was cancelled, or an older task failed.
    fn check(&self) -> Result<()>;

    /// Waits until this is the oldest running task.
    ///
    /// The budget keeps one reserve, for records too large for a worker's share. It belongs to the
    /// oldest task, which frees whatever it took before it ends.
    fn claim_reserve(&self) -> Result<()>;
}
