"""A kernel that passes the gate and goes wrong later gets no time."""

import pytest

from montfleet_core.judging.checks import Status

UNCHAINED = 'reduction = "lazy"\nlazy = { input_bound = "1", output_bound = "2" }'


@pytest.mark.parametrize(
    ("entry", "manifest", "reason"),
    [
        (0, "", "mont_mul passes the gate, but in a chain"),
        (0, UNCHAINED, "mont_mul passes the gate, but in a timed batch"),
        (1, "square = true", "mont_sqr passes the gate, but in a chain"),
        (2, "batch = true", "mont_mul passes the gate, but in a timed batch"),
    ],
    ids=["product", "lazy product", "square", "batch"],
)
def test_one_wrong_result_after_a_million_calls(verdict, workbench, faulty_recipe, entry, manifest, reason):
    recipe = faulty_recipe("late", f"ENTRY={entry}", manifest=f"limb_bits = 64\n{manifest}")
    assert verdict(recipe).status is Status.OK

    bench = workbench()
    bench.check([recipe], will_time=lambda _: True)
    assert bench[recipe].check.status is Status.WRONG
    assert bench[recipe].check.reason.startswith(reason)
    assert bench[recipe].build is None


@pytest.mark.parametrize("name", ["host", "qemu-aarch64"])
def test_a_build_that_keeps_data_is_tried_as_long_if_it_is_not_timed(workbench, faulty_recipe, lifter, name):
    recipe, bench = faulty_recipe("late", "ENTRY=0"), workbench(name)
    bench.check([recipe], will_time=lambda _: False)
    assert bench[recipe].check.status is Status.WRONG
