//! What all Rust adapters share. Each also has a macro `field!(name, modulus)`, which defines the type `Scalar`.

/// The pointers may be equal, so none becomes a `&mut` unless the library is faster in place.
pub trait Products: Copy {
    fn product(x: &Self, y: &Self) -> Self;
    fn square_of(x: &Self) -> Self;

    #[inline(always)]
    unsafe fn mont_mul(z: *mut Self, x: *const Self, y: *const Self) {
        *z = Self::product(&*x, &*y);
    }

    #[inline(always)]
    unsafe fn mont_sqr(z: *mut Self, x: *const Self) {
        *z = Self::square_of(&*x);
    }

    #[inline(always)]
    unsafe fn mont_mul_batch(z: *mut Self, x: *const Self, y: *const Self, count: usize) {
        mul_each(z, x, y, count);
    }

    #[inline(always)]
    unsafe fn mont_sqr_batch(z: *mut Self, x: *const Self, count: usize) {
        sqr_each(z, x, count);
    }
}

#[inline(always)]
pub unsafe fn mul_each<E: Products>(z: *mut E, x: *const E, y: *const E, count: usize) {
    (0..count).for_each(|i| *z.add(i) = E::product(&*x.add(i), &*y.add(i)));
}

#[inline(always)]
pub unsafe fn sqr_each<E: Products>(z: *mut E, x: *const E, count: usize) {
    (0..count).for_each(|i| *z.add(i) = E::square_of(&*x.add(i)));
}

/// A batch of `E` as whole blocks of the type `B`, which is an array of them, and then the rest one by one.
#[inline(always)]
pub unsafe fn mul_in_blocks<E: Products, B: Products>(z: *mut E, x: *const E, y: *const E, count: usize) {
    let width = size_of::<B>() / size_of::<E>();
    let done = count - count % width;
    mul_each::<B>(z.cast(), x.cast(), y.cast(), count / width);
    mul_each(z.add(done), x.add(done), y.add(done), count % width);
}

#[inline(always)]
pub unsafe fn sqr_in_blocks<E: Products, B: Products>(z: *mut E, x: *const E, count: usize) {
    let width = size_of::<B>() / size_of::<E>();
    let done = count - count % width;
    sqr_each::<B>(z.cast(), x.cast(), count / width);
    sqr_each(z.add(done), x.add(done), count % width);
}

/// One entry point of `Element`. A further operation is a function of that type which returns its result.
macro_rules! export {
    ($name:literal, mul) => { export!($name, mont_mul(x: *const Element, y: *const Element)); };
    ($name:literal, sqr) => { export!($name, mont_sqr(x: *const Element)); };
    ($name:literal, mul_batch) => { export!($name, mont_mul_batch(x: *const Element, y: *const Element, n: usize)); };
    ($name:literal, sqr_batch) => { export!($name, mont_sqr_batch(x: *const Element, n: usize)); };
    ($name:literal, add) => { export!($name, Element = mont_add(x: Element, y: Element)); };
    ($name:literal, sub) => { export!($name, Element = mont_sub(x: Element, y: Element)); };
    ($name:literal, butterfly) => { export!($name, Pair = mont_butterfly(x: Pair, y: Element)); };
    ($name:literal, sum_of_products) => { export!($name, Element = mont_sum_of_products(x: Pair, y: Pair)); };
    ($name:literal, fp2_mul) => { export!($name, Pair = mont_fp2_mul(x: Pair, y: Pair)); };
    ($name:literal, fp2_sqr) => { export!($name, Pair = mont_fp2_sqr(x: Pair)); };
    ($name:literal, inverse) => { export!($name, Element = mont_inverse(x: Element)); };

    ($name:literal, $function:ident($($argument:ident: $kind:ty),*)) => {
        #[export_name = $name]
        unsafe extern "C" fn $function(z: *mut Element, $($argument: $kind),*) {
            Element::$function(z, $($argument),*);
        }
    };
    ($name:literal, $result:ty = $function:ident($($argument:ident: $kind:ty),*)) => {
        #[export_name = $name]
        unsafe extern "C" fn $function(z: *mut $result, $($argument: *const $kind),*) {
            *z = Element::$function($(&*$argument),*);
        }
    };
}
