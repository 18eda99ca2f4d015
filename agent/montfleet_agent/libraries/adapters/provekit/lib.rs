//! provekit's multiplier for bn254-fr: one product, or on AArch64 a block of scalar and NEON ones at once.
#![cfg_attr(target_arch = "aarch64", feature(portable_simd))]
#[macro_use]
#[path = "../rust/entry_points.rs"]
mod entry_points;

// Only these of its files. The rest use so much of `portable_simd` that few versions of Rust compile them.
#[cfg(target_arch = "aarch64")]
#[path = "shipped/aarch64/mod.rs"]
mod aarch64;
#[path = "shipped/constants.rs"]
mod constants;
#[path = "shipped/scalar.rs"]
mod scalar;
#[path = "shipped/utils.rs"]
mod utils;

use constants::{U64_2P, U64_P};
use entry_points::Products;

macro_rules! field {
    ("bn254-fr", $modulus:tt) => { type Scalar = Value<1, LAZY>; };
}

type Limbs = [u64; 4];

/// A batch takes `BLOCK` of them at a time.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Value<const BLOCK: usize, const LAZY: bool>(Limbs);

impl<const BLOCK: usize, const LAZY: bool> Value<BLOCK, LAZY> {
    /// The crate has no full reduction. Its results are below 4p.
    #[inline(always)]
    fn result(limbs: Limbs) -> Self {
        Self(if LAZY { limbs } else { less_if_it_fits(less_if_it_fits(limbs, U64_2P), U64_P) })
    }
}

/// In assembly, since rustc makes branches of it.
#[inline(always)]
fn less_if_it_fits(mut x: Limbs, y: Limbs) -> Limbs {
    // -y, so that the sum takes its place, and carries if y fits.
    let y = [y[0].wrapping_neg(), !y[1], !y[2], !y[3]];
    macro_rules! with_limbs {
        ($($line:literal),*) => {
            core::arch::asm!(
                $($line,)*
                x0 = inout(reg) x[0], x1 = inout(reg) x[1], x2 = inout(reg) x[2], x3 = inout(reg) x[3],
                y0 = inout(reg) y[0] => _, y1 = inout(reg) y[1] => _,
                y2 = inout(reg) y[2] => _, y3 = inout(reg) y[3] => _,
                options(pure, nomem, nostack),
            )
        };
    }
    unsafe {
        #[cfg(target_arch = "x86_64")]
        with_limbs!(
            "add {y0}, {x0}", "adc {y1}, {x1}", "adc {y2}, {x2}", "adc {y3}, {x3}",
            "cmovc {x0}, {y0}", "cmovc {x1}, {y1}", "cmovc {x2}, {y2}", "cmovc {x3}, {y3}"
        );
        #[cfg(target_arch = "aarch64")]
        with_limbs!(
            "adds {y0}, {y0}, {x0}", "adcs {y1}, {y1}, {x1}", "adcs {y2}, {y2}, {x2}", "adcs {y3}, {y3}, {x3}",
            "csel {x0}, {y0}, {x0}, cs", "csel {x1}, {y1}, {x1}, cs",
            "csel {x2}, {y2}, {x2}, cs", "csel {x3}, {y3}, {x3}, cs"
        );
    }
    x
}

impl<const BLOCK: usize, const LAZY: bool> Products for Value<BLOCK, LAZY> {
    #[inline(always)]
    fn product(x: &Self, y: &Self) -> Self {
        Self::result(scalar::scalar_mul(x.0, y.0))
    }

    #[inline(always)]
    fn square_of(x: &Self) -> Self {
        Self::result(scalar::scalar_sqr(x.0))
    }

    #[cfg(target_arch = "aarch64")]
    unsafe fn mont_mul_batch(z: *mut Self, x: *const Self, y: *const Self, count: usize) {
        let done = blocks::mul(z, x, y, count);
        entry_points::mul_each(z.add(done), x.add(done), y.add(done), count - done);
    }

    #[cfg(target_arch = "aarch64")]
    unsafe fn mont_sqr_batch(z: *mut Self, x: *const Self, count: usize) {
        let done = blocks::sqr(z, x, count);
        entry_points::sqr_each(z.add(done), x.add(done), count - done);
    }
}

#[cfg(target_arch = "aarch64")]
mod blocks;

include!("builds.rs");
