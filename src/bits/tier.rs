//! Finds out once which vectors an x86-64 processor has. One cached byte is quicker than a look-up for each feature.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Each has every feature that the kernels of its own file, and those of the tiers below, enable.
pub const AVX2: u8 = 2;
pub const AVX512: u8 = 3;

/// 0 until it is known, and 1 for neither tier.
static BEST: AtomicU8 = AtomicU8::new(0);

#[inline(always)]
pub fn has(tier: u8) -> bool {
    let best = BEST.load(Relaxed);
    best >= tier || best == 0 && detect() >= tier
}

#[cold]
fn detect() -> u8 {
    use std::is_x86_feature_detected as has;
    let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    // The processors before VBMI2 lower their clock for these vectors.
    let avx512 = avx2
        && has!("avx512bw")
        && has!("avx512vbmi")
        && has!("avx512vbmi2")
        && has!("avx512vpopcntdq");
    let best = 1 + u8::from(avx2) + u8::from(avx512);
    BEST.store(best, Relaxed);
    best
}

/// Runs `check` with each tier that this processor has as the best.
#[cfg(any(test, fuzzing))]
pub fn with_each(check: &dyn Fn()) {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    for tier in 1..=detect() {
        BEST.store(tier, Relaxed);
        check();
    }
}
