"""`mont_mul(z, x, y)`. Its chain is `x *= y; y *= x`."""


def chain_end(modulus: int, x: int, y: int, calls: int) -> tuple[int, int]:
    order = modulus - 1
    if pow(x, order, modulus) == pow(y, order, modulus) == 1:  # As for any prime. Exponents then shrink.
        now, following = _fibonacci(calls, order)
        last_x = pow(x, following - now, modulus) * pow(y, now, modulus)
        last_y = pow(x, now, modulus) * pow(y, following, modulus)
        return last_x % modulus, last_y % modulus
    for _ in range(calls // 2):
        x = x * y % modulus
        y = y * x % modulus
    return x, y


def _fibonacci(index: int, modulus: int) -> tuple[int, int]:
    """F(index) and F(index + 1), by doubling."""
    a, b = 0, 1
    for bit in f"{index:b}":
        a, b = a * (2 * b - a), a * a + b * b
        if bit == "1":
            a, b = b, a + b
        a, b = a % modulus, b % modulus
    return a, b
