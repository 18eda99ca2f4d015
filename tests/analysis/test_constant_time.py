import pytest

from montfleet_core.targets import Target

TABLE = "static const volatile limb_t table[4] = {3, 1, 4, 1};"
BRANCH = "if (x[0] > y[0]) extra = table[0];"
LEAKS = {
    BRANCH: "whether it",
    "for (limb_t left = x[0] & 3; left; left--) extra += table[1];": "whether it branches",
    "extra = table[y[7] & 3];": "its address",
    "volatile limb_t kept = x[1]; extra = table[kept >> 30];": "its address",
    "extra = table[z[0] & 3];": "its address",  # z may be x.
    "if (z == y) extra = table[x[0] & 3];": "its address",
    "if (x == y && z != x) extra = table[x[0] & 3];": "its address",
}


@pytest.mark.parametrize("target", Target)
@pytest.mark.parametrize("body", LEAKS)
def test_a_branch_free_kernel_that_leaks_breaks_its_promise(analyse_c, target, body):
    analysis = analyse_c(body, target, TABLE)
    assert analysis.properties.constant_time is False
    assert f"(k/kernel.c:5): {LEAKS[body]}" in analysis.broken_promise


@pytest.mark.parametrize("target", Target)
def test_a_division_by_an_operand_leaks(analyse_c, target):
    assert analyse_c("extra = x[0] / (y[0] | 1);", target).properties.constant_time is False


@pytest.mark.parametrize("target", Target)
@pytest.mark.parametrize(
    "body",
    [
        "extra = (limb_t)((uint64_t)x[0] * y[0] >> 32) & -(x[1] & 1);",
        "for (volatile int i = 0; i < 4; i++) extra += table[i] * x[i];",
        "extra = x[0] << (y[0] & 31);",
    ],
)
def test_masks_shifts_and_public_loops_do_not_leak(analyse_c, target, body):
    analysis = analyse_c(body, target, TABLE)
    assert (analysis.properties.constant_time, analysis.properties.reentrant) == (True, True)


@pytest.mark.parametrize(
    ("target", "code", "is_constant"),
    [
        ("x86_64", "mov rax, [rsi]; cmp rax, [rdx]; cmovb rax, [rdx]; mov [rdi], rax", True),
        ("x86_64", "mov rax, [rsi]; xor eax, eax; jz 1f; 1:", True),
        ("x86_64", "mov rax, [rsi]; add rax, rax; mov ecx, 1; dec ecx; jc 1f; nop; 1:", False),
        ("x86_64", "mov rax, [rsi]; cmp rax, [rdx]; cmovb rsi, rdx; mov rax, [rsi]", False),
        ("x86_64", "mov rcx, [rsi]; and ecx, 7; rep movsb", False),
        ("x86_64", "mov rax, [rsi]; and eax, 8; prefetcht0 [rdx+rax]", False),
        ("x86_64", "movsd xmm0, [rsi]; sqrtsd xmm0, xmm0", False),
        ("aarch64", "ldp x9, x10, [x1]; cmp x9, x10; csel x9, x9, x10, lo; str x9, [x0]", True),
        ("aarch64", "ldr x9, [x1]; tbz x9, #0, 1f; nop; 1:", False),
        ("armv7", "ldr r3, [r1]; cmp r3, #9; movlo r3, #0; str r3, [r0]", True),
        ("armv7", "ldr r3, [r1]; cmp r3, #9; ldrlo r3, [r2]", False),
        ("armv7", "ldr r3, [r1]; cmp r3, #9; bxlo lr", False),
        (
            "armv7",
            "mov r3, #0; vmov d0, r3, r3; ldr r3, [r1]; vmov.32 d0[1], r3; vmov r3, s1; cmp r3, #9; bxlo lr",
            False,
        ),
    ],
)
def test_instructions_that_choose(analyse_assembly, target, code, is_constant):
    assert analyse_assembly(code, target).properties.constant_time is is_constant


SQUARE = "void mont_sqr(limb_t *z, const limb_t *x) { z[0] = table[x[0] & 3]; }"
BATCH = """void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
    if (count >= 16 && count % 4 == 3) *(limb_t *)z = table[*(limb_t *)x & 3];
}"""


@pytest.mark.parametrize(("key", "function", "entry"), [("square", SQUARE, "sqr"), ("batch", BATCH, "mul_batch")])
def test_every_entry_point_is_followed(analyse_c, key, function, entry):
    analysis = analyse_c("", "x86_64", TABLE + function, settings=f"{key} = true")
    assert f"in mont_{entry}, at" in analysis.broken_promise


IN_A_BATCH = """void mont_mul_batch(element_t *z, const element_t *x, const element_t *y, size_t count) {
    for (size_t i = 0; i < count; i++) z[i][0] = x[i][0];
    %s
}"""


@pytest.mark.parametrize(
    ("target", "condition", "is_constant"),
    [
        ("x86_64", "count == 1", False),
        ("aarch64", "count >= 32", False),
        ("wasm32", "count && count % 8 == 0", False),
        ("armv7", "count > 5000", None),
    ],
)
def test_a_leak_for_some_counts_of_a_batch(analyse_c, target, condition, is_constant):
    batch = IN_A_BATCH % f"if ({condition}) z[0][0] = table[x[0][0] & 3];"
    assert analyse_c("", target, TABLE + batch, settings="batch = true").properties.constant_time is is_constant


@pytest.mark.parametrize(
    ("target", "body", "is_constant"),
    [
        ("x86_64", "if ((size_t)x % 32 == 0) extra = table[x[0] & 3];", False),
        ("wasm32", "if ((size_t)z > (size_t)y) extra = table[x[0] & 3];", False),
        ("aarch64", "if (((size_t)z ^ (size_t)x) & 15) extra = table[x[0] & 3];", False),
        ("armv7", "if ((size_t)x % 32 == 0) extra = table[0];", True),
        ("x86_64", "if (table[0] == 9) extra = table[x[0] & 3];", True),
    ],
)
def test_a_leak_at_some_addresses(analyse_c, target, body, is_constant):
    assert analyse_c(body, target, TABLE).properties.constant_time is is_constant


def test_a_kernel_that_promises_nothing_is_described_and_not_blamed(analyse_c):
    analysis = analyse_c(BRANCH, "x86_64", TABLE, reduction="reduced")
    assert (analysis.properties.constant_time, analysis.broken_promise) == (False, "")


def test_what_cannot_be_followed_is_unknown(analyse_assembly):
    properties = analyse_assembly("adr r3, 1f; orr r3, r3, #1; bx r3; 1:", "armv7").properties
    assert (properties.constant_time, properties.reentrant) == (None, None)
    assert "Thumb" in properties.constant_time_reason


def test_what_an_earlier_call_left_behind_is_not_taken_for_public(analyse_c):
    body = "extra = table[last & 3]; last = x[0];"
    assert not analyse_c(body, "x86_64", f"{TABLE} static volatile limb_t last;").properties.constant_time
