"""Each suite here has the sound kernel `k`, and whatever else its name says."""

from collections.abc import Callable, Mapping

from benchmarks.rig.repository import ONE_FIELD

Files = dict[str, str]

SOUND: Files = {"k/kernel.toml": ONE_FIELD, "k/kernel.c": ""}


def constants(**formulas: str) -> str:
    return "limb_bits = 64\n[constants]\n" + "".join(f'{name} = "{text}"\n' for name, text in formulas.items())


def _nested(suffix: str) -> Files:
    lists = {f"a{suffix}": "[range(256) for i in range(256)]"}
    return lists | {f"{new}{suffix}": f"[{old}{suffix} for i in range(256)]" for old, new in ("ab", "bc", "cd")}


NESTED_LISTS = constants(**_nested("1"), **_nested("2"), e="max(d1, d2)")
INVERSES = constants(
    q="3**10000", r="2**16000+1", **dict.fromkeys("abcd", "sum([inverse(q, r) % 2 for i in range(60)])")
)
FRACTIONS = constants(q="2**8000", a="[1 / (q + 2 * i + 1) for i in range(100)]", b="sum(a)")
TABLES = constants(a="range(256)", **{f"T{number}": "[a for i in a]" for number in range(31)})
STEPS = constants(**{f"c{number}": "[i * i + i % 3 + i // 7 for i in range(256)]" for number in range(32)}) + "".join(
    f"[variants.v{number}]\nlimb_bits = {64 - number}\nreduction = ['reduced', 'lazy']\n" for number in range(32)
)


def bad_kernel(manifest: str = ONE_FIELD, source: str = "", name: str = "bad") -> Files:
    return SOUND | {f"{name}/kernel.toml": manifest, f"{name}/kernel.c": source}


def _many(manifest: str, count: int) -> Files:
    return SOUND | {f"bad-{number}/kernel.toml": manifest for number in range(count)}


def _shared_header() -> Files:
    files = SOUND | {"common/all.h": "".join(f'#include "{number}.h"\n' for number in range(600_000))}
    for number in range(500):
        files |= bad_kernel(source='#include "common/all.h"', name=f"bad-{number}")
    return files


def _deep_folders() -> Files:
    return SOUND | {f"bad/{number}/" + "a/" * 490 + "h": "" for number in range(1990)} | bad_kernel()


SUITES: Mapping[str, Callable[[], Files]] = {
    "Nested lists, compared": lambda: bad_kernel(NESTED_LISTS),
    "240 inverses of 16,000 bits": lambda: bad_kernel(INVERSES),
    "A sum of huge fractions": lambda: bad_kernel(FRACTIONS),
    "31 tables of 65,536 words": lambda: bad_kernel(TABLES),
    "50 million cheap steps": lambda: bad_kernel(STEPS),
    "1,000 manifests of inverses": lambda: _many(INVERSES, 1000),
    "A key of 40,000 dotted parts": lambda: bad_kernel("a." * 40_000 + "a = 1"),
    "The same in fields.toml": lambda: SOUND | {"fields.toml": "a." * 40_000 + "a = 1"},
    "200,000 unknown keys": lambda: bad_kernel("".join(f"k{number} = 1\n" for number in range(200_000))),
    "30,000 unknown keys": lambda: bad_kernel("".join(f"k{number} = 1\n" for number in range(30_000))),
    "A number of 10 million digits": lambda: bad_kernel("limb_bits = " + "1" * 10**7),
    "`#include <` 30,000 times": lambda: bad_kernel(source="#include <" * 30_000),
    "500 kernels share 600,000 includes": _shared_header,
    "1,990 files, 490 folders deep": _deep_folders,
    "A name of 300 characters": lambda: bad_kernel(name="bad" * 100),
}
UPLOAD_ONLY = "A name of 300 characters", "1,990 files, 490 folders deep"  # Too much for a disk.
OPERANDS: Mapping[str, Callable[[], bytes]] = {
    "64 MiB of `1,2` as operands": lambda: b"1,2\n" * 2**24,
    "64 MiB of sound operands": lambda: b"".join(b"%d,%d\n" % (3**159 + row, 5**108 + row) for row in range(430_000)),
}
BODIES: Mapping[str, Callable[[], bytes]] = {
    "24 MiB of `[],` as a request": lambda: b"[" + b"[]," * 2**23 + b"[]]",
    "A request with 2 million unknown keys": lambda: b"{" + b",".join(b'"%d":1' % key for key in range(2**21)) + b"}",
}
