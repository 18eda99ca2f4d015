"""Real C for tests that need a compiler, each a small change to the sound fixture."""

from benchmarks.rig.repository import FIXTURES

SOUND = (FIXTURES / "sound/kernel.c").read_text()
# Clang turns a mask that it can see through into a branch.
BRANCH_FREE = SOUND.replace("(borrow > t[LIMBS]);", '(borrow > t[LIMBS]); __asm__("" : "+r"(keep));')
WRAPPER = "void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS])"


def wrapped(after="", before=""):
    """The sound kernel, with statements around each product."""
    body = f"{before} multiply(z, x, y); {after}"
    return SOUND.replace("void mont_mul", "static void multiply") + f"{WRAPPER} {{ {body} }}\n"


# Wrong when one sum is all ones and takes a carry, which is once in 2^65 products, and which the gate does not aim at.
RARELY_WRONG = wrapped(
    before="limb_t sum = x[0] * 0x9e3779b97f4a7c15 + y[1] + 0x1234567, next = sum + (x[1] >> 63);",
    after="z[0] += next < sum;",
)
