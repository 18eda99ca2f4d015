"""The operand families: in range for any modulus and limb width, and on target for real ones."""

import math
from collections import Counter, OrderedDict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import permutations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from montfleet_agent.cache import Cache
from montfleet_agent.gate import arithmetic, sheet
from montfleet_agent.gate.inputs import EDGES, FAMILIES, operands
from montfleet_core.operations import PRODUCTS, Op
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.layout import Layout

PRIMES = [field.modulus for field in BUILT_IN_FIELDS.values()] + [5, 13, 17, 2**255 - 19, 2**251 + 17 * 2**192 + 1]
odd_moduli = (
    st.integers(2, 2048)
    .flatmap(
        lambda bits: st.sampled_from([2**bits - 1, 2 ** (bits - 1) + 1]) | st.integers(2 ** (bits - 1), 2**bits - 1)
    )
    .map(lambda value: value | 1)
)


def layout_of(modulus, width, spare_limbs=0):
    return Layout(modulus, width, math.ceil(modulus.bit_length() / width) + spare_limbs)


@cache
def rows_of(field, width, op, multiple=1):
    layout = layout_of(BUILT_IN_FIELDS[field].modulus, width)
    return layout, operands(layout, multiple * layout.modulus, op)


@settings(max_examples=12)
@given(odd_moduli, st.integers(8, 64), st.integers(0, 1), st.sampled_from([1, 2, 2**128]), st.sampled_from(PRODUCTS))
@example(3, 8, 0, 1, Op.MUL)
@example(3, 64, 1, 2**128, Op.SQR)
@example(561, 9, 0, 1, Op.SQR)  # A Carmichael number.
@example((2**127 - 1) ** 2, 64, 0, 1, Op.SQR)
@example(2**2048 - 1, 8, 0, 1, Op.MUL)
def test_operands_are_in_range_and_reach_its_ends(modulus, width, spare_limbs, multiple, op):
    layout = layout_of(modulus, width, spare_limbs)
    limit = min(multiple * modulus, layout.radix)
    rows = operands(layout, limit, op)
    values = {value for _, *pair in rows for value in pair}
    assert (min(values), max(values)) == (0, limit - 1)
    assert (modulus in values) == (modulus < limit)
    assert op is Op.MUL or all(x == y for _, x, y in rows)
    assert len(rows) > 500


@pytest.mark.parametrize("op", PRODUCTS)
def test_each_family_contributes_the_same_rows_every_time(op):
    layout, rows = rows_of("bn254-fr", 64, op)
    counts = Counter(row.family for row in set(rows))
    assert counts.keys() == {EDGES, *(family.name for family in FAMILIES[op])}
    assert min(counts.values()) >= 15
    assert rows == operands(layout, layout.modulus, op)


def test_a_later_run_reads_the_same_operands_from_the_cache(tmp_path, monkeypatch):
    layout = Layout(1013, 8, 2)
    first = sheet.shared_sheet(layout, 1013, Op.MUL, Cache(tmp_path))
    assert first.rows == operands(layout, 1013, Op.MUL)
    assert sheet.shared_sheet(layout, 2026, Op.MUL, Cache(tmp_path)).rows == operands(layout, 2026, Op.MUL)

    monkeypatch.setattr(sheet, "_recent", OrderedDict())
    monkeypatch.delattr(sheet, "operands")
    later = sheet.shared_sheet(layout, 1013, Op.MUL, Cache(tmp_path))
    assert (later.rows, later.z) == (first.rows, first.z)


def test_threads_share_one_sheet():
    with ThreadPoolExecutor(4) as pool:
        sheets = list(pool.map(lambda _: sheet.shared_sheet(Layout(1009, 8, 2), 1009, Op.SQR), range(4)))
    assert len(set(map(id, sheets))) == 1


@pytest.mark.parametrize(("field", "width"), [("bn254-fr", 64), ("bls12-381-fq", 30), ("p256-fp", 32)])
def test_unreduced_results_land_on_the_boundaries(field, width):
    layout, rows = rows_of(field, width, Op.MUL)
    p, results = layout.modulus, {layout.unreduced_product(x, y) for _, x, y in rows}
    assert {p - 1, p + 1} <= results
    if p + p * p // layout.radix > layout.radix:
        assert {layout.radix - 1, layout.radix, layout.radix + 1} <= results


@pytest.mark.parametrize("op", PRODUCTS)
@pytest.mark.parametrize(("field", "width"), [("bn254-fr", 64), ("bls12-381-fq", 32), ("bls12-377-fq", 29)])
def test_each_limb_decides_the_final_comparison_both_ways(field, width, op):
    layout, rows = rows_of(field, width, op)
    p, results = layout.modulus, {layout.unreduced_product(x, y) for _, x, y in rows}
    deciders = {(((result ^ p).bit_length() - 1) // width, result > p) for result in results - {p}}
    assert deciders >= {(limb, is_above) for limb in range(math.ceil(p.bit_length() / width)) for is_above in (0, 1)}


@pytest.mark.parametrize(("field", "width"), [("bn254-fr", 64), ("bls12-381-fr", 64), ("bls12-381-fq", 64)])
def test_a_carry_ripples_at_each_limb_of_each_pass_of_cios(field, width):
    layout, rows = rows_of(field, width, Op.MUL)
    n, mask, reached = layout.limbs, layout.limb_mask, set()

    def add(total, row, *site):
        result = total + row
        for limb in range(1, n):  # The sum is zero, though only with the carry from below.
            if not result >> limb * width & mask and (total ^ row) >> limb * width & 1:
                reached.add((*site, limb))
        return result

    for x, y in (pair for row in rows for pair in permutations(row[1:])):
        total = 0
        for step, limb in enumerate(layout.split(y)):
            total = add(total, x * limb, step, "product")
            total = add(total, (total * layout.negative_inverse & mask) * layout.modulus, step, "reduction") >> width
    sites = {(step, name, limb) for step in range(n) for name in ("product", "reduction") for limb in range(1, n)}
    assert {site for site in sites - reached if site[:2] != (0, "product")} == set()  # The first row meets zeros.


@pytest.mark.parametrize("op", PRODUCTS)
def test_a_column_comes_within_two_percent_of_its_worst(op):
    layout, rows = rows_of("bls12-381-fq", 30, op)

    def worst_column(xs, ys, ms):
        ps, n = layout.split(layout.modulus), layout.limbs
        return max(sum(xs[j] * ys[k - j] + ms[j] * ps[k - j] for j in range(n) if 0 <= k - j < n) for k in range(2 * n))

    ones = [layout.limb_mask] * layout.limbs
    largest = [*ones[1:], layout.split(layout.modulus)[-1]]
    heavy = ((x, y, x * y * layout.negative_inverse) for family, x, y in rows if family == "heavy columns")
    reached = max(worst_column(*map(layout.split, numbers)) for numbers in heavy)
    assert reached > 0.98 * worst_column(largest, largest, ones)


@pytest.mark.parametrize("op", PRODUCTS)
@pytest.mark.parametrize(("field", "width"), [("bn254-fq", 32), ("bls12-381-fq", 64)])
def test_jumps_come_within_two_percent_of_their_bound(field, width, op):
    layout, rows = rows_of(field, width, op)
    p, n = layout.modulus, layout.limbs
    rho = [pow(2, -width * k, p) for k in range(n)]

    def s_mul(product):
        total = product >> width * (n - 1)
        total += sum(limb * rho[n - 1 - index] for index, limb in enumerate(layout.split(product)[:-1]))
        return (total + (total * layout.negative_inverse & layout.limb_mask) * p) >> width

    reached = max(s_mul(x * y) for family, x, y in rows if family == "longest jumps")
    assert reached > 0.98 * (p * p // layout.radix + p + sum(rho[1:]))


@given(st.integers(1, 2**600), st.sampled_from(PRIMES))
def test_modular_roots(value, p):
    root = arithmetic.modular_root(value, p)
    assert (root is not None) == (pow(value, p // 2, p) == 1)
    assert root is None or (root * root - value) % p == 0


@given(st.integers(1, 2**600), st.integers(1, 600))
def test_binary_roots_and_inverses(value, bits):
    assert (arithmetic.binary_root(value, bits) ** 2 - arithmetic.nearest_binary_square(value)) % 2**bits == 0
    assert arithmetic.binary_inverse(value | 1, bits) == pow(value | 1, -1, 2**bits)


@given(st.integers(), st.integers(), st.integers(1, 500), st.integers(1, 9))
def test_steps_to_a_window(start, step, modulus, window):
    hits = (count for count in range(modulus) if (start + count * step) % modulus < window)
    assert arithmetic.steps_to_window(start, step, modulus, window) == next(hits, None)
