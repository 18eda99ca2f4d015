//! Plonky3's small fields, as scalars and as the packed type that it picks for the CPU.
#[macro_use]
#[path = "../rust/entry_points.rs"]
mod entry_points;

use core::array::from_fn;
use core::mem::transmute;
use entry_points::{mul_in_blocks, sqr_in_blocks, Products};
use p3_baby_bear::BabyBear;
use p3_field::{Field, PackedField, PackedValue, PrimeField32, PrimeField64};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use p3_mersenne_31::Mersenne31;

macro_rules! field {
    ("babybear", $modulus:tt) => { field!(BabyBear); };
    ("koalabear", $modulus:tt) => { field!(KoalaBear); };
    ("mersenne-31", $modulus:tt) => { field!(Mersenne31); };
    ("goldilocks", $modulus:tt) => { field!(Goldilocks); };
    ($field:ty) => {
        type Scalar = Values<$field, 1, LAZY>;
        type Sixteen = Values<Packing<$field>, { 16 / Packing::<$field>::WIDTH }, LAZY>;
    };
}

type Packing<F> = <F as Field>::Packing;

/// Two of the fields leave results that may not be below p, until they are read.
trait Reduce: Field {
    fn reduced(self) -> Self {
        self
    }

    fn reduced_product(self) -> Self {
        self.reduced()
    }
}

impl Reduce for BabyBear {}
impl Reduce for KoalaBear {}

impl Reduce for Mersenne31 {
    fn reduced(self) -> Self {
        unsafe { transmute(self.as_canonical_u32()) }
    }

    // It could only be p, which no two numbers below p give.
    fn reduced_product(self) -> Self {
        self
    }
}

impl Reduce for Goldilocks {
    fn reduced(self) -> Self {
        Self::new(self.as_canonical_u64())
    }
}

/// `P` is a scalar or a packed type.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Values<P, const COUNT: usize, const LAZY: bool>([P; COUNT]);

impl<P: PackedField<Scalar: Reduce>, const COUNT: usize, const LAZY: bool> Values<P, COUNT, LAZY> {
    #[inline(always)]
    fn results(reduce: impl Fn(P::Scalar) -> P::Scalar, result: impl Fn(usize) -> P) -> Self {
        let reduced = |values: P| P::from_fn(|lane| reduce(values.as_slice()[lane]));
        Self(from_fn(|i| if LAZY { result(i) } else { reduced(result(i)) }))
    }

    #[inline(always)]
    fn mont_add(x: &Self, y: &Self) -> Self {
        Self::results(Reduce::reduced, |i| x.0[i] + y.0[i])
    }

    #[inline(always)]
    fn mont_sub(x: &Self, y: &Self) -> Self {
        Self::results(Reduce::reduced, |i| x.0[i] - y.0[i])
    }

    // As p3-dft's `DitButterfly`, but with a twiddle for each lane.
    #[inline(always)]
    fn mont_butterfly(x: &[Self; 2], y: &Self) -> [Self; 2] {
        let product = Self(from_fn(|i| x[1].0[i] * y.0[i]));
        [Self::mont_add(&x[0], &product), Self::mont_sub(&x[0], &product)]
    }
}

impl<P: PackedField<Scalar: Reduce>, const COUNT: usize, const LAZY: bool> Products for Values<P, COUNT, LAZY> {
    #[inline(always)]
    fn product(x: &Self, y: &Self) -> Self {
        Self::results(Reduce::reduced_product, |i| x.0[i] * y.0[i])
    }

    #[inline(always)]
    fn square_of(x: &Self) -> Self {
        Self::results(Reduce::reduced_product, |i| x.0[i].square())
    }

    #[inline(always)]
    unsafe fn mont_mul_batch(z: *mut Self, x: *const Self, y: *const Self, count: usize) {
        mul_in_blocks::<Self, Values<Packing<P::Scalar>, 1, LAZY>>(z, x, y, count);
    }

    #[inline(always)]
    unsafe fn mont_sqr_batch(z: *mut Self, x: *const Self, count: usize) {
        sqr_in_blocks::<Self, Values<Packing<P::Scalar>, 1, LAZY>>(z, x, count);
    }
}

include!("builds.rs");
