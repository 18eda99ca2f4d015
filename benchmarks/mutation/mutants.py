"""Finds the places in a suite's C where a carry, a borrow or a comparison can be broken."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Recipe, Suite

_FAULTS = Path(__file__).with_name("faults.h").read_bytes()
_VALUE = r"\*?\b[a-z_]+(?:\[[^\]]+\])*"
_CARRY = r"\*?\b[a-z_]*(?:carry|carries|borrow|top)\b(?![(\[])"

# By kind of fault: each pattern, and what takes its place.
OPERATORS: Mapping[str, Mapping[str, str]] = {
    "a ripple is lost": {
        r"\b(add_carry|subtract_borrow|multiply_add)\((?!limb_t)": r"\1_losing_ripple(",
        rf"(?<![.>])({_VALUE}) >> LIMB_BITS": r"LESS_ONE(\1) >> LIMB_BITS",
        r"\b(\w+) >>= LIMB_BITS": r"\1 = LESS_ONE(\1) >> LIMB_BITS",
        r"\b__builtin_add_overflow\(": "add_overflow_missing_zero(",
    },
    "a carry is found by one comparison": {r"\b(add_carry|subtract_borrow)\((?!limb_t)": r"\1_by_comparison("},
    "a carry or borrow is dropped": {
        rf"([+-]=?) ({_CARRY})": r"\1 0 * \2",
        r"([+-]=?) (carry_from\(|\(column_t\)\{0, carry)": r"\1 0 * \2",
        r">> \(LIMB_BITS - 1\)": r"\g<0> >> 1",
        r"\+ \((\w+) >> 32\)": r"+ 0 * \1",
        r"\+ t\[LIMBS\]": "+ 0 * t[LIMBS]",
        r"\.top \*= 2": ".top *= 1",
        r"> ROOM\b": "> 2 * LIMBS",
        r"% stride\b": "% LIMBS",
    },
    "a carry stays in its limb too": {r"(&=?) LIMB_MASK": r"\1 (2ull * LIMB_MASK + 1)", r"~\(limb_t\)1": "~(limb_t)0"},
    "a comparison is off": {
        r"\] >= ": "] > ",
        r"\] > ": "] < ",
        r"\] != (\w+\[j\])": r"] >> 1 != \1 >> 1",
        r"j > 0; j--": "j > 1; j--",
        r"\btop \|\| | & ~top\b": "",
        r"\btop != (\w+) \?": r"top > \1 ?",
        r"(\bcmp .*)#1\b": r"\1#2",
        r"\bcmovnc\b": "cmova",
        r"(\bcsel\b.*\b)(cs|hs)\b": r"\1hi",
    },
    "an instruction ignores the carry flag": {
        r"\b(adc|adcx|adox)(?= )": "add",
        r"\b(sbb|sbc)(?= )": "sub",
        r"\badcs(?= )": "adds",
        r"\bsbcs(?= )": "subs",
    },
}


@dataclass(frozen=True)
class Mutant:
    kind: str
    path: str
    line: int
    code: str  # The line as mutated, without its comment.
    source: bytes

    def applied_to(self, recipe: Recipe) -> Recipe:
        sources = Bundle({**recipe.kernel.sources.files, self.path: _FAULTS + self.source})
        return replace(recipe, kernel=replace(recipe.kernel, sources=sources))

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.code}"


def find_mutants(suite: Suite) -> list[Mutant]:
    files = {path: content for kernel in suite.kernels.values() for path, content in kernel.sources.files.items()}
    return [mutant for path in sorted(files) if path.endswith((".c", ".h")) for mutant in _mutate(path, files[path])]


def _mutate(path: str, content: bytes) -> Iterator[Mutant]:
    lines = content.decode().splitlines()
    for index, line in enumerate(lines):
        code = line.partition("//")[0]
        for kind, operators in OPERATORS.items():
            for pattern, replacement in operators.items():
                for found in re.finditer(pattern, code):
                    changed = code[: found.start()] + found.expand(replacement) + code[found.end() :]
                    source = "\n".join([*lines[:index], changed, *lines[index + 1 :], ""])
                    yield Mutant(kind, path, index + 1, " ".join(changed.split()), source.encode())
