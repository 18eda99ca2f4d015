"""`mont_sqr(z, x)`. Its chain is `x *= x`, and leaves y alone."""


def chain_end(modulus: int, x: int, y: int, calls: int) -> tuple[int, int]:
    order = modulus - 1
    exponents_shrink = pow(x, order, modulus) == 1  # As for any prime.
    exponent = pow(2, calls, order) if exponents_shrink else 2**calls
    return pow(x, exponent, modulus), y
