"""Choosing, on made-up rows."""

import pytest

from montfleet_agent.recommend import choice as choosing
from montfleet_agent.recommend.caveats import caveats
from montfleet_agent.recommend.choice import Form, NoChoice, Pool
from montfleet_core.errors import UserError
from montfleet_core.reports.rows import BenchRow
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection


def choose(rows, passed_over, needs_proof=True, **features):
    by_form = {form: set(features.get(form.kernel, ())) for form in map(choosing.Form.of, rows)}
    return choosing.choose(rows, passed_over, by_form, needs_proof=needs_proof)


def rows(noise=0.001, unproved=(), **devices):
    """Each device maps kernels to nanoseconds, or to a status where there is no time. `unproved` has pairs of both."""

    def row(device, kernel, ns):
        fared = {"status": ns}
        if not isinstance(ns, str):
            fared = {"status": "ok", "ns_per_op": ns, "ns_low": ns * (1 - noise), "ns_high": ns * (1 + noise)}
        fared |= {"proved_reason": "it is odd"} if (device, kernel) in unproved else {"proved": True}
        case = Case.of((kernel, "default", "bn254-fr"), Task())
        return BenchRow(**dict(case), device=device, toolchain="zig", reduction="branch-free", **fared)

    return [row(device, kernel, ns) for device, times in devices.items() for kernel, ns in times.items()]


def suite_of(**manifests):
    return Suite.from_bundle(Bundle({f"{name}/kernel.toml": text.encode() for name, text in manifests.items()}), "")


def test_the_least_worst_case_wins_though_it_is_best_nowhere_and_not_best_on_average():
    choice = choose(rows(laptop={"a": 10, "b": 20, "c": 12}, phone={"a": 125, "b": 100, "c": 115}), {})
    assert (choice.winner.kernel, choice.tied_with, choice.eligible) == ("c", [], 3)
    assert [(cost.device, cost.best.kernel, round(cost.slowdown, 6)) for cost in choice.costs] == [
        ("laptop", "a", 0.2),
        ("phone", "b", 0.15),
    ]


@pytest.mark.parametrize("elsewhere", [{"fast": "wrong"}, {"fast": "failed"}, {"fast": "skipped"}, {}])
def test_a_kernel_must_pass_everywhere_yet_can_be_a_devices_best(elsewhere):
    choice = choose(rows(host={"fast": 10, "slow": 15}, emulator={"slow": "ok"} | elsewhere), {})
    [cost] = choice.costs
    assert (choice.winner.kernel, cost.best.kernel, cost.slowdown) == ("slow", "fast", 0.5)
    assert choice.checked_on == ["emulator"]


@pytest.mark.parametrize(
    ("other_ns", "noise", "is_tied"), [(100.3, 0, True), (103, 0.02, True), (103, 0.001, False), (110, 0.02, False)]
)
def test_a_lead_within_the_margin_or_the_noise_is_a_tie(other_ns, noise, is_tied):
    choice = choose(rows(noise, host={"b": 100, "a": other_ns}), {})
    assert (choice.winner.kernel, [form.kernel for form in choice.tied_with]) == ("b", ["a"] * is_tied)


def test_equal_worst_cases_on_different_devices_tie_and_the_next_worst_decides():
    choice = choose(rows(one={"a": 12, "b": 10}, two={"a": 10, "b": 12}, three={"a": 11, "b": 10}), {})
    assert (choice.winner.kernel, [form.kernel for form in choice.tied_with]) == ("b", ["a"])


def test_neither_a_library_nor_a_kernel_that_is_passed_over_wins():
    passed_over = {Form(kernel="rust", variant="default"): "it is Rust"}
    choice = choose(rows(host={"lib:blst": 5, "rust": 8, "c": 10}), passed_over)
    assert (choice.winner.kernel, choice.costs[0].best.kernel) == ("c", "rust")
    with pytest.raises(NoChoice, match="Passed over rust: it is Rust"):
        choose(rows(host={"lib:blst": 5, "rust": 8}), passed_over)


def test_a_kernel_must_be_proved_everywhere_and_the_price_of_that_is_given():
    times = {"fast": 10, "rust": 5, "proved": 12, "slow": 30}
    unproved = [("emulator", "fast"), ("host", "slow"), ("host", "rust")]
    found = rows(unproved=unproved, host=times, phone=times | {"fast": 24}, emulator=dict.fromkeys(times, "ok"))
    passed_over = {Form(kernel="rust", variant="default"): "it is Rust"}

    choice = choose(found, passed_over)

    assert (choice.winner.kernel, choice.eligible) == ("proved", 1)
    prices = [(cost.device, cost.best.kernel, round(cost.slowdown, 6)) for cost in choice.proof_costs]
    assert prices == [("host", "fast", 0.2), ("phone", "fast", -0.5)]
    anything = choose(found, {}, needs_proof=False)
    assert (anything.winner.kernel, anything.proof_costs) == ("rust", [])


def test_with_nothing_proved_the_device_the_reason_and_the_way_out_are_named():
    found = rows(unproved=[("pi", "a"), ("pi", "b")], host={"a": 1, "b": 2}, pi={"a": 4, "b": 3})
    with pytest.raises(NoChoice, match=r"For b on pi, it is odd\. .*--allow-unproved"):
        choose(found, {})


def test_an_emulator_alone_can_confirm_one_kernel_but_not_choose_between_two():
    assert choose(rows(emulator={"a": "ok", "b": "wrong"}), {}).winner.kernel == "a"
    with pytest.raises(NoChoice, match="gives no time"):
        choose(rows(emulator={"a": "ok", "b": "ok"}), {})


@pytest.mark.parametrize(
    ("pool", "filters", "expected"),
    [
        (Pool(), {}, ["all"]),
        (Pool(branching=True), {}, ["all", "all branching", "silent"]),
        (Pool(lazy=True), {}, ["all", "all lazy"]),
        (Pool(), {"kernels": ["all"]}, ["all"]),
        (Pool(), {"kernels": ["SILENT"]}, ["silent"]),
        (Pool(), {"kernels": ["all"], "variants": ["lazy"]}, ["all lazy"]),
        (Pool(), {"variants": ["lazy"]}, "--allow-lazy"),
        (Pool(), {"kernels": ["silent"], "variants": ["lazy"]}, "no variant is named lazy"),
    ],
)
def test_the_pool_is_branch_free_until_it_is_widened_or_a_kernel_is_named(pool, filters, expected):
    suite = suite_of(all='limb_bits = 64\nreduction = ["branch-free", "branching", "lazy"]', silent="limb_bits = 64")
    selection = Selection(fields=["bn254-fr"], **filters)
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            pool.candidates(suite, selection)
    else:
        assert list(map(str, pool.candidates(suite, selection))) == expected


def test_all_that_is_unusual_about_a_kernel_is_said():
    odd = 'limb_bits = 51\nelement = true\nlanes = 4\nreduction = "lazy"\ntargets = { x86_64 = ["avx2"] }'
    suite = suite_of(plain='limb_bits = 64\nreduction = "branch-free"', odd=odd)
    plain, odd = (suite.recipes[name, "default", "bn254-fr"] for name in ("plain", "odd"))

    here = BenchRow.model_construct(device="pi", proved=True, constant_time=True, reentrant=True)
    there = BenchRow.model_construct(device="phone", constant_time=False, reentrant=False)
    proof, timing = caveats(plain.variant, plain.contract, [here])
    assert proof.startswith("It is proved as built for pi.")
    assert "no branch, address or division" in timing
    said = " ".join(caveats(odd.variant, odd.contract, [here, there]))
    for words in "not proved, on phone.", "depends on its operands on phone,", "two threads":
        assert words in said
    for words in "below 2p", "reduce it first", "own element", "4 independent", "51 bits", "2^255", "avx2 on x86_64":
        assert words in said


@pytest.mark.parametrize(
    ("other_ns", "needs", "winner"), [(100.2, ["adx"], "other"), (110, ["adx"], "ifma"), (100.2, ["fma"], "ifma")]
)
def test_a_tie_goes_to_a_kernel_that_needs_less_of_the_cpu(other_ns, needs, winner):
    choice = choose(rows(host={"ifma": 100, "other": other_ns}), {}, ifma=["adx", "avx512ifma"], other=needs)
    assert choice.winner.kernel == winner
    assert choice.winner not in choice.tied_with
