"""Feeds our parsers seeded rubbish. Each must answer or refuse, within limits on CPU time and memory.

FUZZ_ROUNDS=100 makes a long run of it.
"""

import os
import pickle
import random
import struct
import time
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from montfleet_agent.harness.protocol import Block, Crash, Kind, Launch, Plan, Slice
from montfleet_core import limits
from montfleet_core.errors import MAX_MESSAGE_LENGTH, UserError
from montfleet_core.operations import Op
from montfleet_core.suite import formula
from montfleet_core.suite.budget import Budget, OverBudget
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.locating import BUNDLED_SUITE
from montfleet_core.suite.outline import Outline, outline_json
from montfleet_core.suite.recordings import Recording

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
SECONDS_PER_ROUND = 6  # Ten times what one takes.
MANIFESTS = [path.read_bytes() for path in sorted(BUNDLED_SUITE.glob("*/kernel.toml"))]
SCRAPS = [*(bytes([c]) for c in b"\"'#\\[]{}()<>.,;=-+*/ \t\r\n\x000a\xff"), b'"""', b"a.", b"\\u0000", b"\xef\xbb\xbf"]


def mangled(rng, content):
    """Repeating a short piece many times is what shows up a parser that is not linear."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 1, 3, 12])
        piece = rng.choice([b"", content[start:end], content[start:end], rng.choice(SCRAPS)])
        content = content[:start] + piece * rng.choice([1, 1, 2, 40, 20_000]) + content[end:]
    return content


def any_formula(rng, depth):
    if depth == 0:
        return rng.choice(["0", "1", "3", "256", "1.5", "1e300", "p", "big", "odd", "ratio", "i", "row", "deep", "max"])
    shape = rng.choice(
        [
            *(f"(@ {sign} @)" for sign in ["+", "-", "*", "/", "//", "%", "**", "<", "==", "and"]),
            *(f"{name}(@)" for name in [*formula.FUNCTIONS, "limbs"]),
            *["inverse(@, @)", "max(@, @)", "range(@, @)", "range(big, big + 200)", "-@", "[@, @]", "@[@]"],
            *["(@ if @ else @)", "[@ for i in @]", *["[@ for i in row]"] * 4, "sum([@ for i in row])"],
        ]
    )
    first, *rest = shape.split("@")
    return first + "".join(any_formula(rng, rng.randrange(depth)) + part for part in rest)


def formulas(rng, _):
    row = list(range(1, 100))
    names = {"p": 2**255 - 19, "big": 3**10000, "odd": 2**8000 + 1, "i": 2, "row": row, "deep": [[row] * 99] * 99}
    names["limbs"] = formula.limbs_of(Layout(names["p"], 8, 512))
    names["ratio"] = formula.evaluate("3**5000 / odd", names, Budget())
    budget, started = Budget(10**12), time.process_time()
    for _ in range(1000):
        text = any_formula(rng, 4)
        if rng.random() < 0.2:
            text = mangled(rng, text.encode()).decode(errors="replace")[: formula.MAX_LENGTH]
        share = Budget(2 * 10**7)
        with suppress(formula.FormulaError, OverBudget):
            formula.evaluate(text, names, share)
        budget.spend(2 * 10**7 - share.left + formula.parsing_work(text))
    return (time.process_time() - started) / ((10**12 - budget.left) / 1e9)


def manifests(rng, _):
    for _ in range(40):
        files = {"k/kernel.toml": mangled(rng, rng.choice(MANIFESTS)), "fields.toml": b'own = "0x1fff"'}
        if rng.random() < 0.2:
            files["fields.toml"] = mangled(rng, files["fields.toml"])
        outline = Outline.model_validate_json(outline_json(Bundle(files).pack(), "kernels"))
        assert all(len(problem) <= MAX_MESSAGE_LENGTH and "\0" not in problem for problem in outline.problems.values())


def includes(rng, _):
    texts = b'#include <a.h>\n# embed "../b.h"\n.incbin "c"', b'#[path = "a.rs"] mod a;\nmod b ;\ninclude_str! ("c")'
    for _ in range(100):
        sources = {f"k/{name}": mangled(rng, text) for name, text in zip(["kernel.c", "a.rs"], texts, strict=True)}
        suite = Suite.read_in_this_process(Bundle({"k/kernel.toml": b"limb_bits = 64", **sources}), "kernels")
        assert suite.kernels["k"].sources.files == sources


def bundles(rng, _):
    packed = Bundle({"k/kernel.c": b"int x;", "../src/a.h": b""}, "a problem").pack()
    for _ in range(300):
        damaged = rng.choice([mangled(rng, packed), zlib.compress(mangled(rng, zlib.decompress(packed)), 1)])
        with suppress(UserError):
            bundle = Bundle.unpack(damaged)
            assert Bundle.unpack(bundle.pack()) == bundle


def operands(rng, folder):
    texts = b'sep=;\r\nMy pairs\r\ny;x\r\n0x1f;"25"\r\n', b"a,b\n00ff,0012\n2.5e+70,1000000000000000000000000000\n"
    for _ in range(150):
        (path := Path(folder, "pairs.csv")).write_bytes(mangled(rng, rng.choice(texts)))
        with suppress(UserError):
            assert Recording._read_in_this_process(path).pairs


def device_answers(rng, _):
    block = Block(Kind.BATCH, Op.MUL, 2, *[bytes(16)] * 3)
    plan = Plan([b""], [(0, block)], [Launch([], [Slice(0), Slice(0)])], seconds=1)
    sound = block.encode() + struct.pack("<2d", 5, 7)
    for _ in range(1000):
        place = rng.randrange(len(sound) - 1)
        overwritten = sound[:place] + rng.choice([b"\xff\xff", b"\xf0\x7f", rng.randbytes(2)]) + sound[place + 2 :]
        with suppress(Crash):
            answer = plan.read_answer(rng.choice([overwritten, mangled(rng, sound)]))
            assert answer.blocks[0].fault_row < block.rows
            assert all(0 <= ns < float("inf") for ns in answer.durations_ns[0])


def run(target, seed, folder):
    """In a child, which is stopped at its limits."""
    answer = limits._run_in_child(partial(target, random.Random(seed), folder), SECONDS_PER_ROUND)
    assert answer, f"seed {seed} took too much time or memory"
    result, error = pickle.loads(answer)
    assert error is None, f"seed {seed}: {error}"
    return result


@pytest.mark.parametrize("target", [manifests, includes, bundles, operands, device_answers])
def test_a_parser_answers_or_refuses(target, tmp_path):
    for seed in range(ROUNDS):
        run(target, seed, tmp_path)


def test_formulas_take_no_more_cpu_time_than_they_are_charged_for():
    for seed in range(ROUNDS):
        assert run(formulas, seed, None) < 5 * limits._slowness()
