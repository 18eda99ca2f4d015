"""Fields: named odd moduli."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import PlainValidator, TypeAdapter

from montfleet_core.errors import UserError
from montfleet_core.model import Name
from montfleet_core.suite.budget import Budget
from montfleet_core.suite.tomlfile import read_toml

MAX_MODULUS_BITS = 2048
MAX_OWN_FIELDS = 64


@dataclass(frozen=True)
class Field:
    name: str
    modulus: int
    is_on_request: bool = False  # Only for a manifest or a command that names it.


def _curve_family_fields() -> dict[str, int]:
    """Pairing-friendly moduli, from the one parameter that defines each curve."""
    u = 4965661367192848881
    moduli = {
        "bn254-fr": 36 * u**4 + 36 * u**3 + 18 * u**2 + 6 * u + 1,
        "bn254-fq": 36 * u**4 + 36 * u**3 + 24 * u**2 + 6 * u + 1,
    }
    for curve, x in ("bls12-381", -0xD201000000010000), ("bls12-377", 0x8508C00000000001):
        r = x**4 - x**2 + 1
        moduli |= {f"{curve}-fr": r, f"{curve}-fq": (x - 1) ** 2 * r // 3 + x}
    return moduli


BUILT_IN_FIELDS = {
    name: Field(name, modulus)
    for name, modulus in {
        **_curve_family_fields(),
        "secp256k1-fp": 2**256 - 2**32 - 977,
        "p256-fp": 2**256 - 2**224 + 2**192 + 2**96 - 1,
    }.items()
}
# These cost a run nothing unless it asks, and no kernel that was written for long moduli is held to them.
FIELDS_ON_REQUEST = {
    name: Field(name, modulus, is_on_request=True)
    for name, modulus in {
        "babybear": 2**31 - 2**27 + 1,
        "koalabear": 2**31 - 2**24 + 1,
        "mersenne-31": 2**31 - 1,
        "goldilocks": 2**64 - 2**32 + 1,
        "pallas": 2**254 + 0x224698FC094CF91B992D30ED00000001,
        "vesta": 2**254 + 0x224698FC0994A8DD8C46EB2100000001,
    }.items()
}
HEADLINE_FIELDS = ("bn254-fr", "bls12-381-fq")


def _parse_modulus(value: object) -> int:
    try:
        digits = "".join(str(value).split()).lower()
        modulus = int(digits, 16 if digits.startswith("0x") else 10)
    except ValueError:
        raise ValueError('write the modulus in decimal, or in hex after 0x, as in name = "0x1fff"') from None
    if modulus < 3 or modulus % 2 == 0:
        raise ValueError("a modulus must be odd, and at least 3")
    if modulus.bit_length() > MAX_MODULUS_BITS:
        raise ValueError(f"the modulus has {modulus.bit_length()} bits; the limit is {MAX_MODULUS_BITS}")
    return modulus


_FIELDS_FILE = TypeAdapter(dict[Name, Annotated[int, PlainValidator(_parse_modulus)]])


def read_fields(path: str, content: bytes, budget: Budget) -> dict[str, Field]:
    """The fields that a suite's `fields.toml` adds. One may take the place of a field that comes on request."""
    moduli = read_toml(path, content, _FIELDS_FILE, budget)
    if len(moduli) > MAX_OWN_FIELDS:
        raise UserError(f"{path}: {len(moduli)} fields; the limit is {MAX_OWN_FIELDS}")
    if taken := sorted(moduli.keys() & BUILT_IN_FIELDS.keys()):
        raise UserError(f"{path}: {taken[0]}: this field is built in, and cannot be redefined")
    return {name: Field(name, modulus) for name, modulus in moduli.items()}
