//! The further operations. Fp2 has u^2 = -1, and is set up as the curves that have it do.
use crate::Element;
use ark_ff::{AdditiveGroup, Field, Fp2, Fp2Config, MontFp};

struct Extension;

impl Fp2Config for Extension {
    type Fp = Element;
    const NONRESIDUE: Element = MontFp!("-1");
    const FROBENIUS_COEFF_FP2_C1: &[Element] = &[]; // No product depends on them.

    #[inline(always)]
    fn mul_fp_by_nonresidue_in_place(x: &mut Element) -> &mut Element {
        x.neg_in_place()
    }
}

#[no_mangle]
unsafe extern "C" fn mont_add(z: *mut Element, x: *const Element, y: *const Element) {
    *z = *x + *y;
}

#[no_mangle]
unsafe extern "C" fn mont_sub(z: *mut Element, x: *const Element, y: *const Element) {
    *z = *x - *y;
}

#[no_mangle]
unsafe extern "C" fn mont_sum_of_products(z: *mut Element, x: *const [Element; 2], y: *const [Element; 2]) {
    *z = Element::sum_of_products(&*x, &*y);
}

#[no_mangle]
unsafe extern "C" fn mont_fp2_mul(z: *mut [Element; 2], x: *const [Element; 2], y: *const [Element; 2]) {
    let product = Fp2::<Extension>::new((*x)[0], (*x)[1]) * Fp2::new((*y)[0], (*y)[1]);
    *z = [product.c0, product.c1];
}

#[no_mangle]
unsafe extern "C" fn mont_fp2_sqr(z: *mut [Element; 2], x: *const [Element; 2]) {
    let square = Fp2::<Extension>::new((*x)[0], (*x)[1]).square();
    *z = [square.c0, square.c1];
}

#[no_mangle]
unsafe extern "C" fn mont_inverse(z: *mut Element, x: *const Element) {
    *z = (*x).inverse().unwrap_or(Element::ZERO);
}
