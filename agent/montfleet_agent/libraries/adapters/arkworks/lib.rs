//! ark-ff's `Fp`, as its users derive it.
#![no_std]

use ark_ff::fields::{Field, Fp, MontBackend, MontConfig};
use core::alloc::{GlobalAlloc, Layout};

include!("field.rs"); // Written for each field: `Config` and `LIMBS`.
type Element = Fp<MontBackend<Config, LIMBS>, LIMBS>;

#[no_mangle]
unsafe extern "C" fn mont_mul(z: *mut Element, x: *const Element, y: *const Element) {
    // A chain is much faster in place than through copies.
    if x == z && y != z {
        *z *= &*y;
    } else {
        *z = *x * *y;
    }
}

#[no_mangle]
unsafe extern "C" fn mont_sqr(z: *mut Element, x: *const Element) {
    if x == z {
        (*z).square_in_place();
    } else {
        *z = (*x).square();
    }
}

#[no_mangle]
unsafe extern "C" fn mont_mul_batch(z: *mut Element, x: *const Element, y: *const Element, count: usize) {
    (0..count).for_each(|i| *z.add(i) = *x.add(i) * *y.add(i));
}

#[no_mangle]
unsafe extern "C" fn mont_sqr_batch(z: *mut Element, x: *const Element, count: usize) {
    (0..count).for_each(|i| *z.add(i) = (*x.add(i)).square());
}

#[cfg(feature = "operations")]
mod operations;

// ark-ff links to `alloc`, though a product never allocates.
struct NoHeap;

unsafe impl GlobalAlloc for NoHeap {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: NoHeap = NoHeap;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}
