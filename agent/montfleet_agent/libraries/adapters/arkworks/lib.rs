//! ark-ff's `Fp`, as its users derive it.
#[macro_use]
#[path = "../rust/entry_points.rs"]
mod entry_points;

use ark_ff::{Field, Fp, Fp2, Fp2Config, MontBackend, MontConfig, PrimeField};
use core::marker::PhantomData;
use entry_points::Products;

macro_rules! field {
    ($name:tt, $modulus:tt) => {
        #[derive(MontConfig)]
        #[modulus = $modulus]
        #[generator = "7"] // No product depends on it.
        struct Config;
        type Scalar = Fp<MontBackend<Config, LIMBS>, LIMBS>;
    };
}

impl<F: Field> Products for F {
    #[inline(always)]
    fn product(x: &F, y: &F) -> F {
        *x * *y
    }

    #[inline(always)]
    fn square_of(x: &F) -> F {
        x.square()
    }

    // A chain is much faster in place than through copies.
    #[inline(always)]
    unsafe fn mont_mul(z: *mut F, x: *const F, y: *const F) {
        if x == z && y != z {
            *z *= &*y;
        } else {
            *z = *x * *y;
        }
    }

    #[inline(always)]
    unsafe fn mont_sqr(z: *mut F, x: *const F) {
        if x == z {
            (*z).square_in_place();
        } else {
            *z = (*x).square();
        }
    }
}

/// Fp2 has u^2 = -1, and is set up as the curves that have it do.
struct Extension<F>(PhantomData<F>);

impl<F: PrimeField> Fp2Config for Extension<F> {
    type Fp = F;
    const NONRESIDUE: F = F::NEG_ONE;
    const FROBENIUS_COEFF_FP2_C1: &[F] = &[]; // No product depends on them.

    #[inline(always)]
    fn mul_fp_by_nonresidue_in_place(x: &mut F) -> &mut F {
        x.neg_in_place()
    }
}

trait Further: PrimeField {
    fn mont_add(x: &Self, y: &Self) -> Self {
        *x + *y
    }

    fn mont_sub(x: &Self, y: &Self) -> Self {
        *x - *y
    }

    fn mont_sum_of_products(x: &[Self; 2], y: &[Self; 2]) -> Self {
        Self::sum_of_products(x, y)
    }

    fn mont_fp2_mul(x: &[Self; 2], y: &[Self; 2]) -> [Self; 2] {
        let product = Fp2::<Extension<Self>>::new(x[0], x[1]) * Fp2::new(y[0], y[1]);
        [product.c0, product.c1]
    }

    fn mont_fp2_sqr(x: &[Self; 2]) -> [Self; 2] {
        let square = Fp2::<Extension<Self>>::new(x[0], x[1]).square();
        [square.c0, square.c1]
    }

    fn mont_inverse(x: &Self) -> Self {
        x.inverse().unwrap_or(Self::ZERO)
    }
}

impl<F: PrimeField> Further for F {}

include!("builds.rs");
