"""Makes profiles from the calls that analysis follows anyway."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from montfleet_agent.analysis.machine import Machine, Program
from montfleet_core.judging.profiles import InstructionKind, Profile, profile_key
from montfleet_core.operations import Op
from montfleet_core.suite.cases import Workload

# For the mnemonics of all four targets. The first that matches counts.
_COMPUTATIONS = {
    InstructionKind.MULTIPLY: re.compile(r"mul(?!tishift)|ml[as]|m(add|sub|neg|aal)|^vfn?m[as]|dot"),
    InstructionKind.SELECT: re.compile(r"^(f?cmov|f?csel|cs?(et|inc|inv|neg)|set|v?b(sl|it|if)\b)|select|blend"),
    InstructionKind.ADD: re.compile(
        r"add|sub|neg|cmp|^(ad[co]|sb[bc]|rs[bc]|ngc|c?cm[nhge]|inc|dec|lea)|^(eqz?|ne|[lg][te])(_|$)"
    ),
    InstructionKind.LOGIC: re.compile(
        r"^[vk]?p?(and|or|xor|eor|not|mvn|bic|bt|test|tst|ternlog|multishift|bzhi|bextr|extr$|ro[lrt]|rc[lr]|rrx|[al]s[lr]|[su]?(sh[lr]|sr[ail]|sl[li]|sa[lr]|bf))"
    ),
}
_MOVE = re.compile(
    r"mov|cpy|xchg|dup|ins|ext|xt[nbhw]|broadcast|splat|shuf|perm|unpck|align|zip|uzp|trn|adr|wrap|lane|const"
)


def kind_of(mnemonic: str, *, branches: bool, loads: bool, stores: bool) -> InstructionKind:
    """One that computes on an operand in memory counts as that computation."""
    if branches:
        return InstructionKind.BRANCH
    for kind, pattern in _COMPUTATIONS.items():
        if pattern.search(mnemonic):
            return kind
    if loads or stores:
        return InstructionKind.STORE if stores else InstructionKind.LOAD
    return InstructionKind.MOVE if _MOVE.search(mnemonic) else InstructionKind.OTHER


def profile_of(program: Program, machine: Machine, results: int) -> Profile:
    """Of a call that has returned."""
    counts = Counter[InstructionKind]()
    for position, times in machine.executed.items():
        counts[program.kind_at(position)] += times
    return Profile(
        instructions={kind: round(counts[kind] / results, 1) for kind in InstructionKind if counts[kind]},
        code_bytes=program.size_of_functions(machine.executed),
        stack_bytes=machine.stack_bytes,
    )


def by_task(by_entry: Mapping[str, Profile], entry_points: Collection[str]) -> dict[str, Profile]:
    """Each task has the profile of the entry point that the harness calls for it."""
    profiles = {}
    for op in Op:
        single = Op.MUL.entry if op is Op.SQR and op.entry not in entry_points else op.entry
        batch = f"{single}_batch" if f"{single}_batch" in entry_points else single
        for workload, entry in (Workload.CHAIN, single), (Workload.BATCH, batch):
            if entry in by_entry:
                profiles[profile_key(op, workload)] = by_entry[entry]
    return profiles
