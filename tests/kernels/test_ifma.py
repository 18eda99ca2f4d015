"""The IFMA kernel, on any CPU: its machine code is proved, and its logic is gated with plain C for its instructions."""

import random
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from montfleet_agent.analysis.proof.goal import Goal, NotShown
from montfleet_agent.analysis.proof.prover import prove
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import trace
from montfleet_agent.gate.check import run_gate
from montfleet_agent.gate.sheet import shared_sheet
from montfleet_core.operations import Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target
from tests.conftest import missing
from tests.support.shadow import check_proof

KERNELS = Bundle.from_folder(Path(__file__).parents[2] / "kernels").files
FILES = {name: KERNELS[name] for name in KERNELS if name.startswith(("ifma/", "common/", "cios/", "p256/"))}


def built(builder, field, changed_files, target=Target.X86_64):
    recipe = Suite.from_bundle(Bundle(FILES | changed_files), "tests").recipes["ifma", "default", field]
    return builder.kernel(recipe, recipe.contract, target)


def check_one_group(build, pairs=()):
    contract = build.contract
    goal = Goal(contract.layout, contract.input_limit, contract.output_limit)
    check_proof(Subject.of(build, Target.X86_64), goal, "mont_mul_batch", pairs, batch=8)


@pytest.fixture
def decoders(lifter):
    if not find_spec("iced_x86"):
        missing("only an x86 machine installs its decoder")


def test_it_is_proved_and_takes_constant_time(builder, decoders):
    build = built(builder, "bn254-fr", {})
    subject, contract = Subject.of(build, Target.X86_64), build.contract
    found = trace(subject)
    assert (found.misconduct, found.warning, found.properties.constant_time) == (None, "", True)
    assert prove(subject, contract.input_limit, contract.output_limit).gap is None
    rows = random.Random(1).sample(shared_sheet(contract.layout, contract.input_limit, Op.MUL).rows, 8)
    check_one_group(build, [(x, y) for _, x, y in rows])


@pytest.mark.parametrize(
    ("file", "sound", "faulty"),
    [
        ("kernel.c", "broadcast(DIGIT_MASK + 1)", "broadcast(DIGIT_MASK)"),
        ("kernel.c", "if (i > 0 || !JUMPS)", "if (i > 1 || !JUMPS)"),
        ("instructions.h", '"Yk"(EACH_BYTE)', '"Yk"(EACH_BYTE - 1)'),
    ],
)
def test_a_slip_loses_the_proof(builder, decoders, file, sound, faulty):
    source = FILES[f"ifma/{file}"]
    assert sound.encode() in source
    with pytest.raises(NotShown):
        check_one_group(built(builder, "bn254-fr", {f"ifma/{file}": source.replace(sound.encode(), faulty.encode())}))


@pytest.mark.parametrize("field", ["bls12-381-fq", "secp256k1-fp"])
@pytest.mark.lengthy
def test_its_logic_passes_the_gate(builder, device, field):
    host = device("host")
    if host.info.target is Target.ARMV7:
        pytest.skip("ARMv7 has no 64-bit limbs")
    manifest = re.sub(r"targets = .*", f'targets = "{host.info.target}"', FILES["ifma/kernel.toml"].decode())
    twin = {
        "ifma/instructions.h": Path(__file__).with_name("ifma_in_plain_c.h").read_bytes(),
        "ifma/kernel.toml": re.sub(r"HAS_SPARE_BIT = .*", 'HAS_SPARE_BIT = "0"', manifest).encode(),
    }
    run_gate(host, built(builder, field, twin, host.info.target))
