//! Keeps the resident memory close to what the job is using.

/// Once glibc has freed a large block, it keeps later ones for the thread that freed them. With
/// records of megabytes and many threads, those add up to more than the budget.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: the call only sets a number, and no other thread has started yet.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
