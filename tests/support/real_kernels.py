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
