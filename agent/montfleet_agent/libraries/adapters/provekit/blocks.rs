//! Two products of each block are NEON's, and need rounding toward zero. That is set once for a whole batch.
use crate::aarch64::{
    montgomery_interleaved_3, montgomery_interleaved_4, montgomery_square_log_interleaved_3,
    montgomery_square_log_interleaved_4,
};
use crate::{Limbs, Value};
use core::array::from_fn;
use core::simd::u64x2;
use fp_rounding::{with_rounding_mode, RoundingGuard, Zero};

/// Returns how many products the whole blocks had.
#[inline(always)]
pub unsafe fn mul<const BLOCK: usize, const LAZY: bool>(
    z: *mut Value<BLOCK, LAZY>,
    x: *const Value<BLOCK, LAZY>,
    y: *const Value<BLOCK, LAZY>,
    count: usize,
) -> usize {
    each_block(z, count, |guard, at| {
        let (x, y) = (x.add(at).cast::<Limbs>(), y.add(at).cast::<Limbs>());
        if BLOCK == 3 {
            let (third, lanes) = montgomery_interleaved_3(guard, *x.add(2), *y.add(2), in_lanes(x), in_lanes(y));
            return (third, third, lanes);
        }
        montgomery_interleaved_4(guard, *x.add(2), *y.add(2), *x.add(3), *y.add(3), in_lanes(x), in_lanes(y))
    })
}

#[inline(always)]
pub unsafe fn sqr<const BLOCK: usize, const LAZY: bool>(
    z: *mut Value<BLOCK, LAZY>,
    x: *const Value<BLOCK, LAZY>,
    count: usize,
) -> usize {
    each_block(z, count, |guard, at| {
        let x = x.add(at).cast::<Limbs>();
        if BLOCK == 3 {
            let (third, lanes) = montgomery_square_log_interleaved_3(guard, *x.add(2), in_lanes(x));
            return (third, third, lanes);
        }
        montgomery_square_log_interleaved_4(guard, *x.add(2), *x.add(3), in_lanes(x))
    })
}

#[inline(always)]
unsafe fn each_block<const BLOCK: usize, const LAZY: bool>(
    z: *mut Value<BLOCK, LAZY>,
    count: usize,
    results: impl Fn(&RoundingGuard<Zero>, usize) -> (Limbs, Limbs, [u64x2; 4]),
) -> usize {
    if BLOCK == 1 {
        return 0;
    }
    with_rounding_mode((), |guard, ()| {
        for at in (0..count / BLOCK).map(|block| block * BLOCK) {
            let (third, fourth, lanes) = results(guard, at);
            *z.add(at) = Value::result(lanes.map(|limb| limb[0]));
            *z.add(at + 1) = Value::result(lanes.map(|limb| limb[1]));
            *z.add(at + 2) = Value::result(third);
            if BLOCK == 4 {
                *z.add(at + 3) = Value::result(fourth);
            }
        }
    });
    count - count % BLOCK
}

#[inline(always)]
unsafe fn in_lanes(pair: *const Limbs) -> [u64x2; 4] {
    from_fn(|i| u64x2::from_array([(*pair)[i], (*pair.add(1))[i]]))
}
