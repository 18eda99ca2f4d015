// scalar.c and after.h in Rust. subjects.py puts the constants that tell its builds apart before this.
use crate::montfleet::{Limb, Limbs, LIMBS, MODULUS, MU};
use core::ptr::{read_volatile, write_volatile};

fn accumulate(t: &mut [Limb; LIMBS + 1], v: &Limbs, word: Limb) {
    let mut sum = 0;
    for j in 0..LIMBS {
        sum = v[j] as u128 * word as u128 + t[j] as u128 + (sum >> 64);
        t[j] = sum as Limb;
    }
    t[LIMBS] += (sum >> 64) as Limb;
}

#[inline(never)]
fn product(x: &Limbs, y: &Limbs) -> Limbs {
    let (mut t, mut less, mut borrow) = ([0; LIMBS + 1], [0; LIMBS], 0);
    for &word in y {
        accumulate(&mut t, x, word);
        let quotient = t[0].wrapping_mul(MU);
        accumulate(&mut t, &MODULUS, quotient);
        t = core::array::from_fn(|j| if j < LIMBS { t[j + 1] } else { 0 });
    }
    for j in 0..LIMBS {
        let difference = (t[j] as u128).wrapping_sub(MODULUS[j] as u128 + borrow as u128);
        (less[j], borrow) = (difference as Limb, (difference >> 127) as Limb);
    }
    core::array::from_fn(|j| (t[j] & borrow.wrapping_neg()) | (less[j] & borrow.wrapping_sub(1)))
}

// The linker keeps only what can be reached, so every build could call this. None does.
#[inline(never)]
fn padding(x: &mut [Limb; 64]) {
    for i in 0..1 + PADDING + 3 * UNUSED_FUNCTION {
        unsafe { write_volatile(&mut x[i], i as Limb) };
    }
}

static mut CALLS: u32 = 0;
static SETTINGS: [u32; 3] = [PERIOD as u32, EXTRA_PRODUCTS as u32, 0];

fn setting(index: usize) -> u32 {
    unsafe { read_volatile(&SETTINGS[index]) }
}

#[cold]
#[inline(never)]
fn pay_extra(z: &mut Limbs) {
    if setting(2) != 0 {
        padding(&mut [0; 64]);
    }
    for _ in 0..setting(1) {
        *z = product(z, &MONTGOMERY_ONE);
    }
}

pub fn mont_mul(x: &Limbs, y: &Limbs) -> Limbs {
    let mut z = product(x, y);
    unsafe {
        CALLS += 1;
        if CALLS >= setting(0) {
            CALLS = 0;
            pay_extra(&mut z);
        }
    }
    z
}
