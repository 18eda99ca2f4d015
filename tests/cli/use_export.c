// Uses an exported file as a program would, through its declarations alone. FILE_NAME is the file, name() and NAME()
// add its prefix, and OWN_ELEMENT says whether it has one. It reads COUNT elements' worth of x and then of y, as plain
// numbers, and writes p, R mod p, and then x*y and x^2 by single calls and by batches.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include FILE_NAME

enum { COUNT = 11 };
typedef name(limb_t) values_t[NAME(LANES)][NAME(LIMBS)];

#if OWN_ELEMENT
#define SIZE name(element_size)
#define ALIGNMENT name(element_alignment)
#define pack name(pack)
#define unpack name(unpack)
#else
#define SIZE sizeof(name(element_t))
#define ALIGNMENT _Alignof(name(element_t))
#define pack(element, values) memcpy(element, values, SIZE)
#define unpack(values, element) memcpy(values, element, SIZE)
#endif

static void *at(void *elements, int i) { return (char *)elements + i * SIZE; }
static void *allocate(int count) { return aligned_alloc(ALIGNMENT, count * SIZE); }

static void *in_every_lane(const name(limb_t) value[NAME(LIMBS)]) {
  values_t values;
  for (int lane = 0; lane < NAME(LANES); lane++) memcpy(values[lane], value, sizeof values[lane]);
  void *element = allocate(1);
  pack(element, values);
  return element;
}

static void *read_into_form(void) {
  void *elements = allocate(COUNT), *r_squared = in_every_lane(name(r_squared));
  for (int i = 0; i < COUNT; i++) {
    values_t values;
    if (!fread(values, sizeof values, 1, stdin)) exit(1);
    pack(at(elements, i), values);
    name(mul)(at(elements, i), at(elements, i), r_squared);
  }
  return elements;
}

static void write_out_of_form(void *elements) {
  void *one = in_every_lane((name(limb_t)[NAME(LIMBS)]){1});
  for (int i = 0; i < COUNT; i++) {
    values_t values;
    name(mul)(at(elements, i), at(elements, i), one);
    unpack(values, at(elements, i));
    fwrite(values, sizeof values, 1, stdout);
  }
}

void name(use)(void) {
  void *x = read_into_form(), *y = read_into_form(), *z = allocate(COUNT);
  fwrite(name(modulus), sizeof name(modulus), 1, stdout);
  fwrite(name(r), sizeof name(r), 1, stdout);

  for (int i = 0; i < COUNT; i++) name(mul)(at(z, i), at(x, i), at(y, i));
  write_out_of_form(z);
  for (int i = 0; i < COUNT; i++) name(sqr)(at(z, i), at(x, i));
  write_out_of_form(z);
  name(mul_batch)(z, x, y, COUNT);
  write_out_of_form(z);
  name(sqr_batch)(z, x, COUNT);
  write_out_of_form(z);
}
