// Prints, as assembly, all that mcl's compiler writes for the modulus in argv[1]. That code can run at any address.
#include "src/fp.cpp"

int main(int, char **argv) {
  bool ok;
  mcl::Fp::init(&ok, argv[1]);
  const mcl::fp::Op &op = mcl::Fp::getOp();
  if (!ok || !op.fp_mulA_ || !op.fp_sqrA_) return 1;

  const uint8_t *code = op.fg->getCode();
  puts(".text\n.balign 16\n.globl mont_mul, mont_sqr");
  for (const uint8_t *at = code; at < code + op.fg->getSize(); at++) {
    if (at == (const uint8_t *)op.fp_mulA_) puts("mont_mul:");
    if (at == (const uint8_t *)op.fp_sqrA_) puts("mont_sqr:");
    printf(".byte %d\n", *at);
  }
}
