//! Memory that one worker appends to while others read what it has already shared.
//!
//! A slab comes straight from the operating system. So freeing it lowers the resident size at
//! once, which an allocator does not promise.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{MmapOptions, MmapRaw};

/// Asks for huge pages under memory that will be read all over. Only advice: small pages work too.
///
/// Its first `kept_small` bytes are left out, so that a buffer costs little until it fills.
pub(super) fn prefer_huge_pages(memory: *const [u8], kept_small: usize) {
    #[cfg(all(target_os = "linux", not(mr_portable)))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = (memory.addr() + kept_small).next_multiple_of(HUGE_PAGE);
        let len = (memory.addr() + memory.len()).saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
        if len > 0 {
            // SAFETY: this advice changes no contents, wherever it points.
            unsafe { libc::madvise(memory.with_addr(start) as _, len, libc::MADV_HUGEPAGE) };
        }
    }
    let _ = (memory, kept_small);
}

/// An empty buffer that will be read all over. For its first megabytes, small pages do as well.
pub(super) fn scattered_buffer(capacity: usize) -> Vec<u8> {
    let buffer = Vec::with_capacity(capacity);
    prefer_huge_pages(std::ptr::slice_from_raw_parts(buffer.as_ptr(), capacity), 2 << 20);
    buffer
}

/// Gives such a buffer, which is empty, room for `capacity` bytes.
pub(crate) fn reserve_scattered(buffer: &mut Vec<u8>, capacity: usize) {
    if buffer.capacity() < capacity {
        // The old one goes first.
        *buffer = Vec::new();
        *buffer = scattered_buffer(capacity);
    }
}

struct Slab {
    map: MmapRaw,
    /// The count of free bytes that this slab was taken from.
    free: Arc<AtomicUsize>,
}

impl Drop for Slab {
    fn drop(&mut self) {
        // Threads can give pages back side by side, but must take turns to unmap them.
        #[cfg(all(target_os = "linux", not(mr_portable)))]
        // SAFETY: nothing refers to the contents any more.
        let _ = unsafe { self.map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        self.free.fetch_add(self.map.len(), Relaxed);
    }
}

/// The one writer of a slab. `shared <= written <= slab.map.len()`, and both only grow.
pub(super) struct Appender {
    slab: Arc<Slab>,
    shared: usize,
    written: usize,
}

impl Appender {
    /// Takes about `len` bytes from `free`, if it has them and the system agrees.
    pub(super) fn new(len: usize, free: &Arc<AtomicUsize>) -> Option<Self> {
        let len = len.next_multiple_of(4096);
        // All pages at once cost far less than a fault for each. Huge pages gain little on bytes that
        // are read in sequence, and a virtual machine may have to fetch them from its host.
        let map = || MmapOptions::new().len(len).populate().map_anon().ok();
        let map = (free.load(Relaxed) >= len).then(map)??;
        free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(len)).ok()?;
        let slab = Arc::new(Slab { map: map.into(), free: Arc::clone(free) });
        Some(Self { slab, shared: 0, written: 0 })
    }

    pub(super) fn capacity(&self) -> usize {
        self.slab.map.len()
    }

    pub(super) fn room(&self) -> usize {
        self.capacity() - self.written
    }

    pub(super) fn append(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.room());
        // SAFETY: the target lies inside the map, as just checked. It starts at `written`, and
        // every `Shared` ends at or before that, so nothing refers to it, `bytes` included.
        unsafe {
            let target = self.slab.map.as_mut_ptr().add(self.written);
            target.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.written += bytes.len();
    }

    /// Shares what was appended since the last call.
    pub(super) fn share(&mut self) -> Shared {
        let span = std::mem::replace(&mut self.shared, self.written)..self.written;
        Shared { slab: Arc::clone(&self.slab), span }
    }
}

/// A span of a slab that is never written again.
pub(super) struct Shared {
    slab: Arc<Slab>,
    span: Range<usize>,
}

impl Shared {
    pub(super) fn bytes(&self) -> &[u8] {
        // SAFETY: the span lies inside the map, which `slab` keeps alive, and below `written`,
        // where the appender no longer writes.
        unsafe {
            std::slice::from_raw_parts(self.slab.map.as_ptr().add(self.span.start), self.span.len())
        }
    }
}
