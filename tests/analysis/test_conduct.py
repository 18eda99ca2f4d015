"""Each fault stands beside the nearest code that is sound."""

import pytest

from montfleet_core.targets import Target

SET_ROUNDING = "stmxcsr [rsp-4]; mov eax, [rsp-4]; xor eax, 0x6000; mov [rsp-8], eax; ldmxcsr [rsp-8]"
SET_X87_ROUNDING = "fnstcw [rsp-2]; mov ax, [rsp-2]; or ax, 0xc00; mov [rsp-4], ax; fldcw [rsp-4]"
SET_FPCR = "mrs x9, fpcr; orr x10, x9, #0xc00000; msr fpcr, x10"
SET_FPSCR = "vmrs r3, fpscr; orr r12, r3, #0xc00000; vmsr fpscr, r12"

X86_64 = [
    ("mov rbx, [rsi]", "without restoring rbx"),
    ("xor r15d, r15d", "without restoring r15"),
    ("push rbx; push rbp; pop rbx; pop rbp", "without restoring rbx"),
    ("mov eax, ebx; mov ebx, eax", "without restoring rbx"),
    ("push rbx; mov rbx, [rsi]; pop rbx", ""),
    ("movq xmm0, r12; mov r12, [rsi]; movq r12, xmm0", ""),
    (SET_ROUNDING, "the rounding mode"),
    ("mov dword ptr [rsp-4], 0x1f80; ldmxcsr [rsp-4]", "the rounding mode"),
    (f"{SET_ROUNDING}; ldmxcsr [rsp-4]", ""),
    (SET_X87_ROUNDING, "the x87 control word"),
    (f"{SET_X87_ROUNDING}; fldcw [rsp-2]", ""),
    ("std", "the direction flag"),
    ("std; cld", ""),
    ("movq mm0, [rsi]", "needs emms"),
    ("movq mm0, [rsi]; emms", ""),
    ("fld1", "left on the x87 stack"),
    ("mov rax, [rsi+32]", "reads 8 bytes at x+32"),
    ("mov rax, [rdx-8]", "reads 8 bytes at y-8"),
    ("movups xmm0, [rsi+24]", "reads 16 bytes at x+24"),
    ("or qword ptr [rdi+32], 0", "at z+32"),
    ("mov rax, [rsi]; mov [rsi], rax", "writes to x"),
    ("mov rax, [rsp+8]; mov [rsp+8], rax", "its caller's stack"),
    ("movaps xmm0, [rsi]", "a multiple of 16"),
    ("pxor xmm0, [rdx]", "a multiple of 16"),
    ("movups xmm0, [rsi+16]; movaps [rsp-24], xmm0", ""),
    ("mov rax, [rsp-8]; mov [rdi], rax", "before it is written"),
    ("mov rax, [rsi]; mov [rsp-136], rax", "past the red zone"),
    ("mov rax, [rsi]; mov [rsp-128], rax; mov rax, [rsp-128]; mov [rdi], rax", ""),
    ("mov rax, [rsi]; mov [rsp-8], rax; push rdx; pop rdx; mov rax, [rsp-8]", "overwrites data in the red zone"),
    ("mulx rax, rcx, [rsi]", "needs bmi2"),
    ("adox rax, [rsi]", "needs adx"),
    ("vpxor ymm0, ymm0, ymm0; vzeroupper", "needs avx2"),
    ("push qword ptr [rsp]", "without restoring the stack pointer"),
]
AARCH64 = [
    ("ldr x19, [x1]", "without restoring x19"),
    ("ldr d8, [x1]", "without restoring d8"),
    ("str x19, [sp, #-16]!; ldr x19, [x1]; ldr x19, [sp], #16", ""),
    ("ldr x9, [x1]; mov v8.d[1], x9", ""),
    (SET_FPCR, "the rounding mode"),
    (f"{SET_FPCR}; msr fpcr, x9", ""),
    ("ldp x9, x10, [x2, #24]", "at y+32"),
    ("ldr x9, [x1]; stur x9, [sp, #-8]", "below the stack pointer"),
    ("sub sp, sp, #16; ldr x9, [sp]; str x9, [x0]; add sp, sp, #16", "before it is written"),
]
ARMV7 = [
    ("ldr r4, [r1]", "without restoring r4"),
    ("vldr d15, [r1]", "without restoring d15"),
    ("push {r4, r5}; ldr r4, [r1]; pop {r4, r5}", ""),
    (SET_FPSCR, "the rounding mode"),
    (f"{SET_FPSCR}; vmsr fpscr, r3", ""),
    ("ldr r3, [r2, #32]", "at y+32"),
    ("ldr r3, [r1]; str r3, [sp, #-4]", "below the stack pointer"),
    ("vld1.64 {d0, d1}, [r1:128]", "a multiple of 16"),
    ("vld1.32 {d0, d1}, [r1]", ""),
]
CASES = {"x86_64": X86_64, "aarch64": AARCH64, "armv7": ARMV7}


@pytest.mark.parametrize(("target", "code", "fault"), [(target, *case) for target in CASES for case in CASES[target]])
def test_a_fault_is_named_and_sound_code_is_followed_to_its_end(analyse_assembly, target, code, fault):
    analysis = analyse_assembly(code, target, features=["neon"] if target == "armv7" else [])
    if fault:
        assert fault in analysis.misconduct
    else:
        assert (analysis.misconduct, analysis.properties.constant_time) == ("", True)


@pytest.mark.parametrize("target", Target)
def test_a_read_that_changes_nothing_is_blamed_on_its_line(analyse_c, target):
    misconduct = analyse_c("(void)((volatile const limb_t *)y)[LIMBS];", target).misconduct
    assert "(k/kernel.c:5): reads 4 bytes at y+32" in misconduct


def test_a_feature_that_the_manifest_asks_for_is_allowed(analyse_assembly):
    assert not analyse_assembly("mulx rax, rcx, [rsi]; adox rax, rcx", "x86_64", features=["adx", "bmi2"]).misconduct


@pytest.mark.parametrize(("ending", "warns"), [("nop", True), ("vzeroupper", False)])
def test_a_missing_vzeroupper_is_only_a_warning(analyse_assembly, ending, warns):
    analysis = analyse_assembly(f"vmovdqu ymm0, [rsi]; vmovdqu [rdi], ymm0; {ending}", "x86_64", features=["avx2"])
    assert (analysis.misconduct, "vzeroupper" in analysis.properties.warning) == ("", warns)


@pytest.mark.parametrize("target", Target)
def test_static_scratch_space_is_allowed_but_not_reentrant(analyse_c, target):
    analysis = analyse_c("scratch = x[0]; extra = scratch;", target, "static volatile limb_t scratch;")
    assert (analysis.misconduct, analysis.properties.constant_time, analysis.properties.reentrant) == ("", True, False)
