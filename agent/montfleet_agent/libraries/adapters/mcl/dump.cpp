// Usage: dump MODULUS [fp2]
// Prints, as assembly, all that mcl's compiler writes for the modulus. That code can run at any address.
#include "src/fp.cpp"

int main(int count, char **arguments) {
  bool ok;
  mpz_class modulus;
  mcl::gmp::setStr(&ok, modulus, arguments[1]);
  const int has_fp2 = count > 2, own_tag = -1;  // With a tag of its own, an element need not be as long as mcl's Fp.
  const size_t element_bytes = mcl::gmp::getUnitSize(modulus) * sizeof(mcl::Unit);
  static mcl::fp::Op op;
  if (!ok || !op.init(modulus, has_fp2, has_fp2, own_tag, element_bytes) || !op.fp_mulA_ || !op.fp_sqrA_) return 1;

  const uint8_t *code = op.fg->getCode();
  puts(".text\n.balign 16");
  for (const uint8_t *at = code; at < code + op.fg->getSize(); at++) {
#define LABEL(function, name) \
  if (at == (const uint8_t *)op.function) puts(".globl " name "\n" name ":")
    LABEL(fp_mulA_, "mont_mul");
    LABEL(fp_sqrA_, "mont_sqr");
    LABEL(fp_addA_, "mont_add");
    LABEL(fp_subA_, "mont_sub");
    LABEL(fp2_mulA_, "mont_fp2_mul");
    LABEL(fp2_sqrA_, "mont_fp2_sqr");
    printf(".byte %d\n", *at);
  }
}
