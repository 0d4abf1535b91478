//! Hints to and from the operating system, which change no result.

/// The core that this thread is on, or 0 where the system does not say. Cores need not share any cache, so memory and
/// jobs go back to the core that had them last.
#[inline]
pub(crate) fn current_core() -> u32 {
    #[cfg(target_os = "linux")]
    // SAFETY: the call has no arguments and no conditions.
    return unsafe { libc::sched_getcpu() } as u32;
    #[cfg(not(target_os = "linux"))]
    0
}

/// Asks the system to back fresh `memory` with huge pages, which fault in several times faster.
pub(crate) fn prefer_huge_pages(memory: &[u8]) {
    #[cfg(target_os = "linux")]
    if let Some(pages) = memory.get(memory.as_ptr().align_offset(1 << 16)..) {
        // SAFETY: the range lies inside a live allocation, and this advice changes no byte. It may fail harmlessly.
        unsafe {
            libc::madvise(
                pages.as_ptr().cast_mut().cast(),
                pages.len() & !0xffff,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    let _ = memory;
}
