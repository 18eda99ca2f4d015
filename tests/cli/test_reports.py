import re

from montfleet_cli.reports import print_rankings
from montfleet_core.reports.rows import BenchRow

WHERE = {"variant": "default", "field": "bn254-fr", "device": "host", "toolchain": "zig"}
TASK = {"op": "mul", "workload": "chain", "inputs": "uniform"}
TIMES = {"rank": 1, "ns_per_op": 10, "ns_low": 9, "ns_high": 11, "relative": 1}


def test_a_ranking_says_not_yet_only_of_builds_that_await_their_analysis(capsys):
    findings = {
        "waiting": {},
        "sound": {"proved": True, "constant_time": True},
        "leaky": {"proved": True, "constant_time": False, "constant_time_reason": "it branches on x"},
        "opaque": {"proved_reason": "no lifter", "constant_time_reason": "no lifter"},
    }
    usual = WHERE | TASK | TIMES | {"status": "ok", "reduction": "branch-free", "lanes": 1}
    print_rankings([BenchRow(kernel=kernel, **usual, **found) for kernel, found in findings.items()])

    lines = [re.split(r"\s{2,}", line.strip()) for line in capsys.readouterr().out.splitlines() if "1.00x" in line]
    assert {kernel: (proved, constant_time) for _, kernel, _, proved, constant_time, *_ in lines} == {
        "waiting": ("not yet", "not yet"),
        "sound": ("yes", "yes"),
        "leaky": ("yes", "no"),
        "opaque": ("no", "unknown"),
    }
