//! Runs code with the best vectors that the processor has.

#[cfg(target_arch = "x86_64")]
use super::{avx512, lanes};
use super::{scalar, unpack8, unpack32};

/// Returns from the caller with the vector kernel's result, if this processor has one. All have one for AVX2, and those
/// marked `+neon` for Arm too. One for AVX-512 takes only the cases that its condition names.
macro_rules! try_vector {
    (avx512 if $applies:expr => $kernel:ident $($call:tt)+) => {
        #[cfg(target_arch = "x86_64")]
        if $applies && crate::bits::tier::has(crate::bits::tier::AVX512) {
            // SAFETY: the processor has the features that the kernel is compiled for.
            return unsafe { crate::bits::avx512::$kernel $($call)+ };
        }
    };
    (+neon $kernel:ident $($call:tt)+) => {
        #[cfg(target_arch = "aarch64")]
        if cfg!(target_feature = "neon") {
            // SAFETY: the whole program is compiled for the one feature that the kernel needs.
            return unsafe { crate::bits::neon::$kernel $($call)+ };
        }
        try_vector!($kernel $($call)+);
    };
    ($kernel:ident $($call:tt)+) => {
        #[cfg(target_arch = "x86_64")]
        if crate::bits::tier::has(crate::bits::tier::AVX2) {
            // SAFETY: the processor has the features that the kernel is compiled for.
            return unsafe { crate::bits::avx2::$kernel $($call)+ };
        }
    };
}

pub(super) use try_vector;

/// Runs `work` compiled for AVX2, if this processor has it. Mark the closure `#[inline(always)]`, and whatever it calls
/// in its loops.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    /// Hardly any x86-64 processor gets here, so this copy of the work is kept small.
    #[cfg_attr(target_arch = "x86_64", cold, inline(never))]
    fn plainly<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    try_vector!(run(work));
    plainly(work)
}

/// The same, or compiled for AVX-512: a third copy, for the few loops that gain from it.
#[inline(always)]
pub(crate) fn widest<R>(work: impl FnOnce(Vectors) -> R) -> R {
    try_vector!(avx512 if true => run(#[inline(always)] || work(Vectors { avx512: true })));
    vectorized(
        #[inline(always)]
        || work(Vectors { avx512: false }),
    )
}

/// Tells the work of [`widest`] which copy it is.
#[derive(Clone, Copy)]
pub(crate) struct Vectors {
    avx512: bool,
}

/// The most slots past its last value that [`Lane::unpack`] overwrites.
pub(crate) const BLOCK: usize = 64;

/// A type that packed values are widened to.
pub(crate) trait Lane: Copy {
    /// The low bits of `value`.
    fn of(value: u32) -> Self;

    /// Unpacks at least `count` values. Whole vectors of them leave short runs few branches to guess.
    fn unpack(vectors: Vectors, packed: &[u8], width: usize, count: usize, out: &mut [Self]);
}

impl Lane for u32 {
    #[inline(always)]
    fn of(value: u32) -> u32 {
        value
    }

    #[inline(always)]
    fn unpack(vectors: Vectors, packed: &[u8], width: usize, count: usize, out: &mut [u32]) {
        #[cfg(target_arch = "x86_64")]
        if vectors.avx512 && width <= lanes::WIDEST {
            // SAFETY: the flag is set only where the processor has the features.
            return unsafe {
                avx512::unpack32(packed, width, &mut out[..count.next_multiple_of(BLOCK)])
            };
        }
        let out = &mut out[..count.next_multiple_of(BLOCK / 2)];
        if vectors.avx512 {
            scalar::unpack32(packed, width, out)
        } else {
            unpack32(packed, width, out)
        }
    }
}

impl Lane for u8 {
    #[inline(always)]
    fn of(value: u32) -> u8 {
        value as u8
    }

    #[inline(always)]
    fn unpack(vectors: Vectors, packed: &[u8], width: usize, count: usize, out: &mut [u8]) {
        if vectors.avx512 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the flag is set only where the processor has the features.
            return unsafe {
                avx512::unpack8(packed, width, &mut out[..count.next_multiple_of(BLOCK)])
            };
        }
        unpack8(packed, width, &mut out[..count.next_multiple_of(8)]);
    }
}

/// Runs `check` on the kernels of each kind of vector that this processor has.
#[cfg(any(test, fuzzing))]
pub(crate) fn with_each_tier(check: &dyn Fn()) {
    #[cfg(target_arch = "x86_64")]
    super::tier::with_each(check);
    #[cfg(not(target_arch = "x86_64"))]
    check();
}
