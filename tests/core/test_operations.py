import random

import pytest

from montfleet_agent.gate.inputs import operands
from montfleet_agent.measure.operands import chain_end, chain_start
from montfleet_core.errors import UserError
from montfleet_core.operations import FURTHER_OPS, Op
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.promises import weakening
from montfleet_core.suite.selection import Selection

PRIME = 2**61 - 1
LAYOUTS = Layout(PRIME, 32, 2), Layout(1009, 8, 2, is_plain=True, nonresidue=11), Layout(3 * 5 * 1009, 16, 1)


def suite_of(manifest):
    files = {"k/kernel.toml": f"limb_bits = 64\n{manifest}", "k/kernel.c": "", "fields.toml": "composite = 561"}
    return Suite.from_bundle(Bundle({path: text.encode() for path, text in files.items()}), "tests")


@pytest.mark.parametrize(
    ("op", "x", "y", "z"),
    [
        (Op.ADD, [7], [-3], [4]),
        (Op.SUB, [3], [7], [-4]),
        (Op.BUTTERFLY, [2, 3], [5], [17, -13]),
        (Op.SUM_OF_PRODUCTS, [2, 3], [5, 7], [31]),
        (Op.FP2_MUL, [2, 3], [5, 7], [-11, 29]),
        (Op.FP2_SQR, [2, 3], [], [-5, 12]),
        (Op.INVERSE, [2], [], [2**60]),
        (Op.INVERSE, [0], [], [0]),
    ],
)
def test_oracles_work_in_montgomery_form(op, x, y, z):
    layout = LAYOUTS[0]
    x, y, z = (layout.whole([each * 2**64 % PRIME for each in argument]) for argument in (x, y, z))
    assert layout.result(op, x, y) == z


@pytest.mark.parametrize(("op", "layout"), [(op, each) for op in Op for each in LAYOUTS if op.serves(each.modulus)])
def test_a_chain_ends_where_its_calls_lead(op, layout):
    width = op.definition.width
    start = chain_start(layout.modulus, 1, 2 * width)
    x, y = start[:width], start[width:]
    places = {"x": list(x), "y": list(y), "z": list(x)}
    for name, (to, *sources) in list(op.definition.chain) * 37:
        result = Op(name).definition.result(layout, places[sources[0]], places[sources[-1]])
        places[to][: len(result)] = result
    ends = chain_end(layout, op, layout.whole(x), layout.whole(y), 74)
    assert ends == (layout.whole(places["x"]), layout.whole(places["y"]))


@pytest.mark.parametrize("op", FURTHER_OPS)
def test_every_family_gives_operands_on_odd_layouts(op):
    layout, limit = random.Random(op).choice([(Layout(3, 8, 1), 3), (Layout(2**31 - 1, 13, 3), 2**39)])
    assert {row.family for row in operands(layout, limit, op)} >= set(op.definition.families)


@pytest.mark.parametrize("op", FURTHER_OPS)
def test_an_operation_is_timed_where_it_is_offered_and_may_not_be_dropped(op):
    key = "k", "default", "bn254-fr"
    offered, bare = suite_of(f"{op} = true"), suite_of("")
    assert {task.op for task in Selection().tasks_for(offered.recipes[key])} == {Op.MUL, Op.SQR, op}
    assert weakening(offered.recipes[key], bare) == f"it no longer offers {op}"
    assert weakening(offered.recipes[key], suite_of(f'{op} = true\ntimed = ["mul", "sqr"]')).endswith(f"timed at {op}")
    with pytest.raises(UserError, match=f"`{op} = true`"):
        Selection(ops=[op]).check_names(bare)
    with pytest.raises(UserError, match=f"`{op} = true`"):
        suite_of(f'timed = "{op}"')


def test_no_inverse_is_asked_for_on_a_composite_modulus():
    recipes = suite_of("inverse = true").recipes
    assert recipes["k", "default", "composite"].further_ops == []
    assert recipes["k", "default", "goldilocks"].further_ops == [Op.INVERSE]
