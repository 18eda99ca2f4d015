"""WebAssembly's instructions, by what the analysis must know of them. A prefix is the high half of a number."""

from collections.abc import Iterable

UNREACHABLE, NOP, BLOCK, LOOP, IF, ELSE = range(6)
END, BR, BR_IF, BR_TABLE, RETURN, CALL, CALL_INDIRECT = range(0x0B, 0x12)
DROP, SELECT, TYPED_SELECT = range(0x1A, 0x1D)
LOCAL_GET, LOCAL_SET, LOCAL_TEE, GLOBAL_GET, GLOBAL_SET = range(0x20, 0x25)
I32_CONST, I64_CONST, F32_CONST, F64_CONST = range(0x41, 0x45)
I32_EQZ, I64_EQZ = 0x45, 0x50
I32_WRAP, I64_EXTEND_U = 0xA7, 0xAD

MISC, SIMD = 0xFC << 16, 0xFD << 16
MEMORY_COPY, MEMORY_FILL = MISC | 10, MISC | 11
V128_CONST, SHUFFLE = SIMD | 12, SIMD | 13


def _simd(*groups: int | Iterable[int]) -> set[int]:
    return {SIMD | code for group in groups for code in ([group] if isinstance(group, int) else group)}


def _run(first: int, *entries: tuple[int, int]) -> dict[int, tuple[int, int]]:
    return dict(enumerate(entries, start=first))


# The bytes in memory, and those of the value.
LOADS = (
    _run(0x28, (4, 4), (8, 8), (4, 4), (8, 8), (1, 4), (1, 4), (2, 4), (2, 4))
    | _run(0x30, (1, 8), (1, 8), (2, 8), (2, 8), (4, 8), (4, 8))
    | _run(SIMD | 0, (16, 16), *[(8, 16)] * 6, (1, 16), (2, 16), (4, 16), (8, 16))
    | _run(SIMD | 92, (4, 16), (8, 16))
)
SIGNED_LOADS = {0x2C, 0x2E, 0x30, 0x32, 0x34}
SPREADING_LOADS = _simd(range(1, 11))
STORES = dict(enumerate((4, 8, 4, 8, 1, 2, 1, 2, 4), start=0x36)) | {SIMD | 11: 16}
LANE_LOADS = dict(enumerate((1, 2, 4, 8), start=SIMD | 84))
LANE_STORES = dict(enumerate((1, 2, 4, 8), start=SIMD | 88))
HAS_LANE = _simd(range(21, 35))

_COMPARISONS = "eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"
_INTEGER = "add", "sub", "mul", "div_s", "div_u", "rem_s", "rem_u", "and", "or", "xor", "shl", "shr_s", "shr_u"
# Of two integers, with their width in bytes.
INTEGER_OPERATIONS = {
    code: (name, size)
    for first, names, size in (
        (0x46, _COMPARISONS, 4),
        (0x51, _COMPARISONS, 8),
        (0x6A, _INTEGER, 4),
        (0x7C, _INTEGER, 8),
    )
    for code, name in enumerate(names, start=first)
}
# Wide arithmetic: each takes two numbers, and gives a low word and then a high one.
WIDE_SUMS = {MISC | 19: "add", MISC | 20: "sub"}  # Each number is two words.
MUL_WIDE_S, MUL_WIDE_U = MISC | 21, MISC | 22
WIDE = {*WIDE_SUMS, MUL_WIDE_S, MUL_WIDE_U}
# The bytes that are extended, and those of the result.
SIGN_EXTENSIONS = {0xAC: (4, 8)} | _run(0xC0, (1, 4), (2, 4), (1, 8), (2, 8), (4, 8))

DIVISIONS = {code for code, (name, _) in INTEGER_OPERATIONS.items() if name[:3] in ("div", "rem")}
DIVISIONS |= {0x91, 0x95, 0x9F, 0xA3} | _simd(227, 231, 239, 243)

_UNARY = {*range(0x67, 0x6A), *range(0x79, 0x7C), *range(0x8B, 0x92), *range(0x99, 0xA0), *range(0xA7, 0xC0)}
_UNARY |= {MISC | code for code in range(8)}
_UNARY |= _simd(range(15, 23), 24, 25, 27, 29, 31, 33, 77, 83, range(94, 101), range(103, 107), 116, 117, 122)
_UNARY |= _simd(range(124, 130), 131, 132, range(135, 139), 148, 160, 161, 163, 164, range(167, 171), 192, 193, 195)
_UNARY |= _simd(196, range(199, 203), 224, 225, 227, 236, 237, 239, range(248, 256), range(0x101, 0x105))
_TERNARY = _simd(82, range(0x105, 0x10D), 0x113)
_BINARY = {*range(0x5B, 0x67), 0x77, 0x78, 0x89, 0x8A, *range(0x92, 0x99), *range(0xA0, 0xA7)}
_BINARY |= _simd(range(13, 84), range(94, 0x114)) - _UNARY - _TERNARY
# How many operands each of the other computations takes. Their results are followed only for what they depend on.
OPERAND_COUNTS = dict.fromkeys(_UNARY, 1) | dict.fromkeys(_BINARY, 2) | dict.fromkeys(_TERNARY, 3)
