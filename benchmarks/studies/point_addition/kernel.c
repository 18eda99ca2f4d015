// The complete addition of Renes, Costello and Batina (2016) on y^2 = x^3 + 3, in projective coordinates: 12 products.
// RAW_SUMS leaves six sums below 2p, which a product can take while 4p <= R. SHARED reduces six products in pairs.
#include "kernel.h"

#define mont_mul field_mul
#define mont_sqr field_sqr
MF_CALLED void field_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]);
#include "sos/kernel.c"
#undef mont_mul
#undef mont_sqr

typedef limb_t value_t[LIMBS];

struct element {
  value_t x, y, z;
};

void mont_pack(element_t *point, const limb_t values[LANES][LIMBS]) { __builtin_memcpy(point, values, sizeof *point); }

void mont_unpack(limb_t values[LANES][LIMBS], const element_t *point) {
  __builtin_memcpy(values, point, sizeof *point);
}

INLINE void add_limbs(limb_t *z, const limb_t *x, const limb_t *y, int count) {
  limb_t carry = 0;
  UNROLLED for (int j = 0; j < count; j++) z[j] = add_carry(x[j], y[j], &carry);
}

INLINE void add(value_t z, const value_t x, const value_t y) {
  value_t sum;
  add_limbs(sum, x, y, LIMBS);
  reduce_once(z, sum, 0);
}

INLINE void triple(value_t x) {
  value_t twice;
  add(twice, x, x);
  add(x, twice, x);
}

// z = a1*b2 + b1*a2, given a1*a2 and b1*b2.
INLINE void cross(value_t z, const value_t a1, const value_t b1, const value_t a2, const value_t b2, const value_t aa,
                  const value_t bb) {
  value_t first, second;
  RAW_SUMS ? add_limbs(first, a1, b1, LIMBS) : add(first, a1, b1);
  RAW_SUMS ? add_limbs(second, a2, b2, LIMBS) : add(second, a2, b2);
  field_mul(z, first, second);
  reduce_difference(z, z, aa);
  reduce_difference(z, z, bb);
}

MF_CALLED static void reduce_together(value_t z, const value_t a, const value_t b, const value_t c, const value_t d) {
  limb_t first[2 * LIMBS], second[2 * LIMBS];
  multiply_whole(first, a, b);
  multiply_whole(second, c, d);
  add_limbs(first, first, second, 2 * LIMBS);
  reduce_whole(z, first);
}

// z = a*b + sign * c*d
INLINE void two_products(value_t z, const value_t a, const value_t b, int sign, const value_t c, const value_t d) {
  value_t first, second;
  if (SHARED) {
    if (sign < 0) subtract_limbs(first, MODULUS, c);
    reduce_together(z, a, b, sign < 0 ? first : c, d);
  } else {
    field_mul(first, a, b);
    field_mul(second, c, d);
    sign < 0 ? reduce_difference(z, first, second) : add(z, first, second);
  }
}

void mont_mul(element_t *sum, const element_t *p, const element_t *q) {
  value_t xx, yy, zz, xy, yz, xz, plus, minus;
  field_mul(xx, p->x, q->x);
  field_mul(yy, p->y, q->y);
  field_mul(zz, p->z, q->z);
  cross(xy, p->x, p->y, q->x, q->y, xx, yy);
  cross(yz, p->y, p->z, q->y, q->z, yy, zz);
  cross(xz, p->x, p->z, q->x, q->z, xx, zz);
  triple(xx);
  triple(zz), triple(zz);  // 3b is 9.
  triple(xz), triple(xz);
  add(plus, yy, zz);
  reduce_difference(minus, yy, zz);
  two_products(sum->x, xy, minus, -1, yz, xz);
  two_products(sum->y, minus, plus, 1, xx, xz);
  two_products(sum->z, plus, yz, 1, xx, xy);
}
