//! fiat-crypto's generated Rust, with 64-bit words, or 32-bit ones in WASM.
#[macro_use]
#[path = "../rust/entry_points.rs"]
mod entry_points;

// Only these of its files, since the other primes would take most of the time.
#[cfg_attr(target_pointer_width = "32", path = "shipped/secp256k1_dettman_32.rs")]
#[cfg_attr(target_pointer_width = "64", path = "shipped/secp256k1_dettman_64.rs")]
mod dettman;
#[cfg_attr(target_pointer_width = "32", path = "shipped/p256_32.rs")]
#[cfg_attr(target_pointer_width = "64", path = "shipped/p256_64.rs")]
mod p256;
#[cfg_attr(target_pointer_width = "32", path = "shipped/secp256k1_montgomery_32.rs")]
#[cfg_attr(target_pointer_width = "64", path = "shipped/secp256k1_montgomery_64.rs")]
mod secp256k1;

use entry_points::Products;
use {dettman::*, p256::*, secp256k1::*};

macro_rules! field {
    ("p256-fp", $modulus:tt) => { type Scalar = fiat_p256_montgomery_domain_field_element; };
    ("secp256k1-fp", $modulus:tt) => { type Scalar = fiat_secp256k1_montgomery_montgomery_domain_field_element; };
}

#[cfg(target_pointer_width = "32")]
type Dettman = [u32; 10];
#[cfg(target_pointer_width = "64")]
type Dettman = [u64; 5];

trait Sums {
    fn mont_add(x: &Self, y: &Self) -> Self;
    fn mont_sub(x: &Self, y: &Self) -> Self;
}

/// Its functions write their result to their first argument.
macro_rules! returning {
    ($($name:ident = $function:ident($($argument:ident),*)),*) => {$(
        #[inline(always)]
        fn $name($($argument: &Self),*) -> Self {
            let mut z = unsafe { core::mem::zeroed() };
            $function(&mut z, $($argument),*);
            z
        }
    )*};
}

impl Products for fiat_p256_montgomery_domain_field_element {
    returning!(product = fiat_p256_mul(x, y), square_of = fiat_p256_square(x));
}

impl Sums for fiat_p256_montgomery_domain_field_element {
    returning!(mont_add = fiat_p256_add(x, y), mont_sub = fiat_p256_sub(x, y));
}

impl Products for fiat_secp256k1_montgomery_montgomery_domain_field_element {
    returning!(product = fiat_secp256k1_montgomery_mul(x, y), square_of = fiat_secp256k1_montgomery_square(x));
}

impl Sums for fiat_secp256k1_montgomery_montgomery_domain_field_element {
    returning!(mont_add = fiat_secp256k1_montgomery_add(x, y), mont_sub = fiat_secp256k1_montgomery_sub(x, y));
}

impl Products for Dettman {
    returning!(product = fiat_secp256k1_dettman_mul(x, y), square_of = fiat_secp256k1_dettman_square(x));
}

include!("builds.rs");
