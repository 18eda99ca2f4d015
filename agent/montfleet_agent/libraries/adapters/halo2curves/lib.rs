//! halo2curves's fields. On x86-64, those of up to 255 bits have its assembly.
#[macro_use]
#[path = "../rust/entry_points.rs"]
mod entry_points;

use core::mem::transmute_copy;
use core::ops::{Add, Mul, Sub};
use entry_points::Products;
use halo2curves::ff::Field;
use halo2curves::ff_ext::quadratic::QuadExtField;
use halo2curves::{bls12381, bn256, pasta, secp256k1, secp256r1};

macro_rules! field {
    ("bn254-fr", $modulus:tt) => { type Scalar = bn256::Fr; };
    ("bn254-fq", $modulus:tt) => { type Scalar = bn256::Fq; };
    ("bls12-381-fr", $modulus:tt) => { type Scalar = bls12381::Fr; };
    ("bls12-381-fq", $modulus:tt) => { type Scalar = bls12381::Fq; };
    ("secp256k1-fp", $modulus:tt) => { type Scalar = secp256k1::Fp; };
    ("p256-fp", $modulus:tt) => { type Scalar = secp256r1::Fp; };
    ("pallas", $modulus:tt) => { type Scalar = pasta::Fp; };
    ("vesta", $modulus:tt) => { type Scalar = pasta::Fq; };
}

impl<F: Field> Products for F
where
    for<'a> &'a F: ByReference<'a, F>,
{
    // By reference, since its assembly reads memory, and would wait for any copy.
    #[inline(always)]
    fn product(x: &F, y: &F) -> F {
        x * y
    }

    #[inline(always)]
    fn square_of(x: &F) -> F {
        x.square()
    }
}

trait Further: Field
where
    for<'a> &'a Self: ByReference<'a, Self>,
{
    fn mont_add(x: &Self, y: &Self) -> Self {
        x + y
    }

    fn mont_sub(x: &Self, y: &Self) -> Self {
        x - y
    }

    fn mont_butterfly(x: &[Self; 2], y: &Self) -> [Self; 2] {
        let product = &x[1] * y;
        [&x[0] + &product, &x[0] - &product]
    }

    fn mont_inverse(x: &Self) -> Self {
        Option::from(x.invert()).unwrap_or(Self::ZERO)
    }
}

trait ByReference<'a, F: 'a>: Add<&'a F, Output = F> + Sub<&'a F, Output = F> + Mul<&'a F, Output = F> {}

impl<'a, F: 'a> ByReference<'a, F> for &'a F where
    &'a F: Add<&'a F, Output = F> + Sub<&'a F, Output = F> + Mul<&'a F, Output = F>
{
}

impl<F: Field> Further for F where for<'a> &'a F: ByReference<'a, F> {}

/// Its Fp2 is two elements in a row. The gate would see any other order.
trait Extension: Field
where
    QuadExtField<Self>: Field,
{
    fn mont_fp2_mul(x: &[Self; 2], y: &[Self; 2]) -> [Self; 2] {
        let product = QuadExtField::new(x[0], x[1]) * QuadExtField::new(y[0], y[1]);
        unsafe { transmute_copy(&product) }
    }

    fn mont_fp2_sqr(x: &[Self; 2]) -> [Self; 2] {
        unsafe { transmute_copy(&Field::square(&QuadExtField::new(x[0], x[1]))) }
    }
}

impl Extension for bn256::Fq {}
impl Extension for bls12381::Fq {}

include!("builds.rs");
