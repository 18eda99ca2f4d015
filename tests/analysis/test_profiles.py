"""Counts and listings of real builds, whose instructions are known."""

import pytest

from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.analysis.listing.native import list_native
from montfleet_agent.analysis.subject import Subject
from montfleet_core.protocol.listings import MAX_LISTING_LENGTH, Listing
from montfleet_core.reports.diffs import mnemonics, symbols_of
from montfleet_core.targets import Target

LOOPS = {
    "x86_64": "push rbx; sub rsp, 32; mov ecx, 3; 1: imul rbx, [rsi]; shl rbx, 1; dec ecx; jnz 1b;"
    "lfence; add rsp, 32; pop rbx",
    "aarch64": "sub sp, sp, 48; str x19, [sp]; mov x3, 3; 1: mul x4, x4, x4; lsl x4, x4, 1; subs x3, x3, 1; b.ne 1b;"
    "nop; ldr x19, [sp]; add sp, sp, 48",
    "armv7": "sub sp, sp, #48; str r4, [sp]; mov r3, #3; 1: mul r4, r4, r4; eor r4, r4, r1; subs r3, r3, #1; bne 1b;"
    "nop; ldr r4, [sp]; add sp, sp, #48",
}
SOURCE = """
#include "kernel.h"
static volatile const limb_t TABLE[4] = {1, 2, 3, 0x51};
__attribute__((noinline)) static limb_t helper(limb_t x, limb_t y) { return x * y ^ TABLE[1]; }
__attribute__((noinline)) static limb_t pointed_to(limb_t x) { return x + 7; }
limb_t (*volatile pointer)(limb_t) = pointed_to;
void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) {
    limb_t room[100];
    __asm__ volatile("" : : "r"(room) : "memory");
    room[0] = pointer(x[0]);
    z[0] = helper(room[0], y[0]);
}
"""


@pytest.mark.parametrize("target", LOOPS)
def test_each_instruction_counts_as_often_as_it_runs(analyse_assembly, target):
    profile = analyse_assembly(LOOPS[target], target).profiles["mul chain"]
    expected = {"multiply": 3, "add": 5, "logic": 3, "load": 1, "store": 1, "move": 1, "branch": 4, "other": 1}
    assert profile.instructions == expected
    assert (profile.code_bytes, profile.stack_bytes) == (30 if target == "x86_64" else 44, 48)


@pytest.mark.parametrize("target", list(Target))
def test_a_listing_and_a_profile_have_all_that_runs(build, analyser, target):
    built = build(SOURCE, "limb_bits = 32", target)
    symbols = symbols_of(listing := listing_of(built, target))
    assert list(symbols)[:3] == ["mont_mul", "helper", "pointed_to"]
    assert "mf_" not in listing
    assert " 51 00 00 00" in listing
    assert mnemonics(symbols["helper"])[{"x86_64": "imull", "wasm32": "i32.mul"}.get(target, "mul")] == 1

    profile = analyser(target).analyse(built).profiles["sqr batch"]
    listed = sum(mnemonics(symbols[name]).total() for name in list(symbols)[:3])
    assert profile.total == listed + 3 * (target is Target.WASM32)  # A listing leaves out each last `end`.
    assert profile.instructions["multiply"] == 1
    assert 400 <= profile.stack_bytes < 480

    if target is not Target.WASM32:
        assert ".byte" in symbols_of(list_native(Subject.of(built, target), can_decode=False))["helper"]


def test_a_change_past_the_cut_still_shows():
    long = "mont_mul:\n" + "  nop\n" * MAX_LISTING_LENGTH
    assert Listing.cut_to_fit(f"{long}  ret") != Listing.cut_to_fit(f"{long}  lfence")
