// What GMP's configure finds on AArch64, as far as the products and reductions ask.
#define HAVE_LIMB_LITTLE_ENDIAN 1
#define HAVE_NATIVE_mpn_sqr_diag_addlsh1 1
#define HAVE_STDINT_H 1
#define HAVE_UINT_LEAST32_T 1
#define WANT_TMP_ALLOCA 1
