//! Compiles a loop for each set of vector instructions and picks one at run time.

use pulp::{Arch, Simd, WithSimd};

/// A loop for the compiler to vectorise.
///
/// Mark `run`, and all that it calls, `#[inline(always)]`: only inlined code gets the wider
/// instructions, and `mul_add` outside it is a slow library call.
pub trait Kernel {
    /// What the loop returns.
    type Output;

    /// Runs the loop.
    fn run(self) -> Self::Output;
}

struct Dispatch<K>(K);

impl<K: Kernel> WithSimd for Dispatch<K> {
    type Output = K::Output;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> K::Output {
        self.0.run()
    }
}

/// Runs `kernel` with the widest vector instructions that this processor has.
#[inline]
pub fn vectorised<K: Kernel>(kernel: K) -> K::Output {
    Arch::new().dispatch(Dispatch(kernel))
}

struct Closure<F>(F);

impl<T, F: FnOnce() -> T> Kernel for Closure<F> {
    type Output = T;

    #[inline(always)]
    fn run(self) -> T {
        self.0()
    }
}

/// Runs `work`, which must be marked `#[inline(always)]`, with the widest vector instructions.
#[inline(always)]
pub fn wide<T>(work: impl FnOnce() -> T) -> T {
    // Unoptimised code gains nothing from being compiled once for each instruction set.
    if cfg!(debug_assertions) { work() } else { vectorised(Closure(work)) }
}

/// Starts to fetch values from memory. A design has more columns than a processor can follow by itself.
#[derive(Clone, Copy, Debug)]
pub struct Prefetcher(#[cfg(target_arch = "x86_64")] Option<pulp::x86::V2>);

impl Prefetcher {
    /// Asks once what the processor can do, so that a loop need not.
    #[inline(always)]
    pub fn detect() -> Self {
        Self(
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V2::try_new(),
        )
    }

    /// Starts to fetch `values`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn fetch(self, values: &[f64]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = self.0 {
            for line in values.chunks(8) {
                simd.sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast());
            }
        }
    }
}
