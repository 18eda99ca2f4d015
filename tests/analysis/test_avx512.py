"""Conduct and timing of AVX-512 code. None of it is run, so any CPU will do."""

import pytest

FEATURES = ["avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512vbmi2"]


@pytest.fixture
def analyse_avx512(analyse_assembly):
    """Operands have 32 bytes."""
    return lambda body, features=FEATURES: analyse_assembly(f"{body}; vzeroupper", "x86_64", features=features)


def test_sound_code_is_followed_through_masks_and_instructions_with_no_meaning(analyse_avx512):
    body = [
        "mov eax, 15; kmovb k1, eax; vmovdqu64 zmm1 {k1}{z}, [rsi]",  # Its other half would lie past x.
        "vinserti64x4 zmm2, zmm1, [rdx], 1; lea rax, [rsi-32]; vinserti64x4 zmm2, zmm2, [rax+32], 0",
        "vpshrdq zmm2, zmm2, zmm1, 7; vpaddq zmm2, zmm2, [rdx+24]{1to8}",
        "vpcmpuq k2, zmm1, zmm2, 1; vmovdqu64 ymm2 {k2}, [rdx]",
        "vmovq xmm20, rbx; xor ebx, ebx; vmovq rbx, xmm20",
        "mov rax, -1; kmovw eax, k1; lea rdi, [rdi+rax-15]",  # It clears the upper half of rax.
        "vpxorq zmm3, zmm2, zmm2; vmovq rax, xmm3; vmovdqu64 [rdi+rax] {k1}, zmm2",
    ]
    found = analyse_avx512("; ".join(body))
    assert (found.misconduct, found.properties.constant_time) == ("", True), found


@pytest.mark.parametrize(
    ("body", "misconduct"),
    [
        ("vmovdqu64 zmm0, [rsi]", "reads 64 bytes at x+0"),
        ("vextracti64x4 [rdi+32], zmm0, 1", "writes 32 bytes at z+32"),
        ("vmovdqa64 ymm16, [rsi]", "a multiple of 32"),
        ("vpmadd52luq zmm0, zmm1, zmm2", "needs avx512ifma"),
        (
            "vpcmpuq k1, ymm0, [rsi], 1; kortestb k1, k1; jz 1f; nop; 1: nop",
            "whether it branches depends on an operand",
        ),
    ],
)
def test_a_fault_is_found(analyse_avx512, body, misconduct):
    found = analyse_avx512(body)
    assert misconduct in f"{found.misconduct} {found.properties.constant_time_reason}"


@pytest.mark.parametrize(
    "body",
    [
        "mov eax, 15; kmovb k1, eax; vpcompressq [rdi] {k1}, zmm0",
        "mov eax, 15; kmovb k1, eax; vpaddq zmm0 {k1}, zmm0, [rsi]",
        "vpcmpuq k1, ymm0, [rsi], 1; vmovdqu64 [rdi] {k1}, ymm0",
        "vpxorq zmm1, zmm1, zmm1; kxnorb k1, k1, k1; vpgatherqq zmm0 {k1}, [rsi+zmm1]",
    ],
)
def test_what_cannot_be_followed_is_no_fault(analyse_avx512, body):
    found = analyse_avx512(body)
    assert (found.misconduct, found.properties.constant_time) == ("", None), found
