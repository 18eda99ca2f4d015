"""Each vector instruction that a proof may rest on is run on a device, and must give what the recording says."""

import random
import re

import pytest

from montfleet_agent.analysis.native.avx512.moves import COPIES
from montfleet_agent.analysis.proof.doubles import bits_of
from montfleet_agent.analysis.proof.nodes import OPAQUE
from montfleet_agent.analysis.proof.recording.calls import RecordedCall
from montfleet_agent.analysis.proof.recording.vectors import aarch64, armv7, avx512, wasm, x86
from montfleet_agent.analysis.subject import Subject
from montfleet_agent.analysis.tracing import program_of
from montfleet_agent.gate.check import run_operands
from montfleet_agent.gate.oracle import Wrong
from montfleet_core.targets import Target
from tests.conftest import missing

KERNEL = """#include "kernel.h"
#define MIX for (int i = 0; i < 8; i++) hash = hash * 0x9e3779b1 + (hash >> 9) + out[i];
#define TRY(...) __asm__ volatile(__VA_ARGS__); MIX
void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {
    volatile limb_t out[8] = {0}, w[8];
    for (int i = 0; i < 8; i++) w[i] = y[(i + 2) %% 8];
    limb_t hash = 0;
    %s
    for (int i = 0; i < 8; i++) z[i] = i ? 0 : hash;
}
"""
WIDE_KERNEL = """#include "kernel.h"
#define TRY(...) __asm__ volatile(__VA_ARGS__);
void mont_mul(limb_t *z, const limb_t *x, const limb_t *y) {
    _Alignas(64) volatile limb_t wide[112] = {0};
    for (int i = 0; i < 48; i++) wide[i] = x[i & 7] * (2 * i + 1) + y[i / 8];
    for (limb_t i = 48, noise = 1; i < 64; i++) wide[i] = noise = noise * 0x9e3779b1 + (noise >> 9);
    %s
    uint64_t hash = 0;
    for (int i = 80; i < 96; i++) hash = hash * 0x9e3779b97f4a7c15 + wide[i];
    for (int i = 0; i < 8; i++) z[i] = i ? 0 : (limb_t)(hash + (hash >> 32));
}
"""
AVX512 = ["avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512ifma", "avx512vbmi"]
COMPARED = [*(f"zmm1, zmm2, {predicate}" for predicate in (0, 1, 2, 4, 5, 6)), "ymm1, ymm1, 2"]
POINTERS = '"r"(out), "r"(w), "r"(x), "r"(y)'


def x86_forms(name):
    immediate = {"ps[lr][lad][dq]": "5", "pblendw": "0x96", "pblendd": "0x96", "blendvpd": "ymm0", "pshufd": "0x9c"}
    last = next((each for pattern, each in immediate.items() if re.fullmatch(f"v?{pattern}", name)), None)
    registers = ["ymm0", "ymm1", "ymm2"] if name[0] == "v" else ["xmm0", "xmm2"]
    if name == "vpextrq":
        return ["vpextrq rax, xmm1, 1; vmovq xmm0, rax", "vpextrq [rdi], xmm1, 1; vmovq xmm0, [rdi]"]
    if name == "vmovhpd":
        return ["vmovhpd xmm0, xmm1, [rdx]", "vmovhpd [rdi], xmm1; vmovq xmm0, [rdi]"]
    if name.endswith(("pinsrq", "cvtsi2sd")):
        form = f"{name} {', '.join(registers[:-1])}, qword ptr [rdx]".replace("ymm", "xmm")
        return [form] if name.endswith("sd") else [f"{form}, {lane}" for lane in (0, 1)]
    if name.endswith(("movlhps", "sd")):
        return [f"{name} {', '.join(registers)}".replace("ymm", "xmm")]
    if re.match("v?ps[lrh]", name):
        return [f"{name} {', '.join(registers[:-1])}, {last}"]
    in_memory = [*registers[:-1], "[rdx]"]
    return [
        f"{name} {', '.join(filter(None, [*each, last]))}" for each in (registers, in_memory)[: 1 + (name[0] == "v")]
    ]


def x86_statements():
    forms = [form for name in x86.MEANINGS for form in x86_forms(name)]
    forms += [
        "vpcmpeqd ymm0, ymm1, ymm1",
        "pshufd xmm0, xmm1, 0x1b",
        "vinserti128 ymm0, ymm1, xmm2, 1",
        "movss xmm0, xmm1",
    ]
    forms += ["vextracti128 xmm0, ymm1, 1", "vpbroadcastq ymm0, [rdx]"]
    around = ".intel_syntax noprefix; vmovdqu ymm0, [rcx]; vmovdqu ymm1, [rsi]; vmovdqu ymm2, [rdx];"
    around += " {}; vmovdqu [rdi], ymm0; vzeroupper; .att_syntax"
    operands = '"D"(out), "c"(w), "S"(x), "d"(y) : "rax", "xmm0", "xmm1", "xmm2", "memory"'
    return [f'"{around.format(form)}" :: {operands}' for form in forms]


def avx512_forms(name):
    """MASK is tried as a constant, and as one that depends on the operands. zmm3 holds constant indices."""
    shapes = {
        "|".join(COPIES): [
            "zmm0 MASK, zmm1",
            "zmm0 MASK, [rbx+64]",
            "ymm0 MASK, ymm1",
            "[rdi] {k1}, zmm1; vmovups zmm0, [rdi]",
        ],
        "kmov[bwd]": ["k3, esi; kmovq rax, k3; vmovq xmm0, rax"],
        "kmovq": ["k3, [rbx]; kmovq [rdi], k3; vmovq xmm0, [rdi]", "rax, k2; vmovq xmm0, rax"],
        "vmovd": ["xmm17, [rbx+4]; vmovaps zmm0, zmm17", "eax, xmm18; vmovq xmm0, rax"],
        "vmovq": ["xmm0, xmm18", "[rdi], xmm18; vmovq xmm0, [rdi]"],
        "vpextrq": ["rax, xmm18, 1; vmovq xmm0, rax"],
        "vpinsrq": ["xmm0, xmm18, [rbx+8], 1"],
        "vp?broadcast(s?[bwdqs])": ["zmm0 MASK, xmm1", "zmm0, [rbx+8]"],
        "vbroadcast.*": ["zmm0 MASK, [rbx+32]"],
        "vextract.64x4": ["ymm0 MASK, zmm1, 1", "[rdi+32], zmm1, 1; vmovups zmm0, [rdi]"],
        "vextract.*": ["xmm0 MASK, zmm1, 2"],
        "vinsert.*": ["zmm0 MASK, zmm1, [rbx+32], 1"],
        "vshuf.*": ["zmm0 MASK, zmm1, zmm2, 0x9c", "ymm0, ymm1, ymm2, 1"],
        "vpermi2.*": ["zmm3, zmm1, zmm2; vmovaps zmm0, zmm3"],
        "vpermq|vpermpd": ["zmm0 MASK, zmm3, zmm1", "zmm0, zmm1, 0x9c"],
        "vperm.*|vpmultishiftqb": ["zmm0 MASK, zmm3, zmm1", "ymm0 {k1}, ymm3, [rbx+32]"],
        "vps[lr][la]q": ["zmm0 MASK, zmm1, 5", "zmm0, [rbx+8]{1to8}, 70"],
        "vps[lr][la]d|vpshufd": ["zmm0 MASK, zmm1, 0x1c", "zmm0, [rbx+4]{1to16}, 38"],
        "vmovs[lh]dup": ["zmm0 MASK, zmm1", "zmm0, [rbx+64]"],
        "vpternlog[dq]": [
            "zmm0 MASK, zmm1, zmm2, 0xd8",
            *(f"zmm0, zmm1, zmm2, {table}" for table in (0xCA, 0xF8, 0x96, 0xFF)),
        ],
        "vpcmpu?q": [f"k3, {each}; kmovq rax, k3; vmovq xmm0, rax" for each in COMPARED],
        ".*d": ["zmm0 MASK, zmm1, zmm2", "zmm0, zmm1, [rbx+4]{1to16}", "xmm0, xmm18, xmm18"],
        ".*": ["zmm0 MASK, zmm1, zmm2", "zmm0, zmm1, [rbx+rcx*8+8]{1to8}", "xmm0, xmm18, xmm18"],
    }
    fitting = next(each for pattern, each in shapes.items() if re.fullmatch(pattern, name))
    masks = "{k1}{z}", "{k2}"
    return dict.fromkeys(f"{name} {shape.replace('MASK', mask)}" for shape in fitting for mask in masks)


def avx512_statements(names):
    """rbx has three vectors from the operands, and a constant. rdi has one for stores, and a hash of every zmm0."""
    before = "vmovups zmm0, [rbx]; vmovups zmm1, [rbx+64]; vmovups zmm2, [rbx+128]; vmovaps zmm18, zmm2;"
    before += " vmovups zmm3, [rbx+192]; kmovq k1, [rbx+200]; vpcmpuq k2, zmm1, zmm2, 1; vmovups [rdi], zmm2"
    after = "vpsllq zmm1, [rdi+64], 2; vpaddq zmm1, zmm1, [rdi+64]; vpaddq zmm0, zmm0, zmm1; vmovups [rdi+64], zmm0"
    operands = '"b"(wide), "D"(wide + 64), "c"(2l), "S"(x[0]) : "rax", "xmm0", "xmm1", "xmm2", "xmm3", "xmm17",'
    operands += ' "xmm18", "k1", "k2", "k3", "memory"'
    for form in (form for name in names for form in avx512_forms(name)):
        text = f".intel_syntax noprefix; {before}; {form}; {after}; .att_syntax"
        yield '"{}" :: {}'.format(re.sub("([{}])", r"%\1", text), operands)


def aarch64_statements():
    numbers = iter("012" * 100)
    forms = [re.sub(r"\bv\.", lambda _: f"v{next(numbers)}.", each).replace(", n", ", #5") for each in aarch64.MEANINGS]
    for lanes in "2d", "4s", "2s":
        forms += [f"{name} v0.{lanes}, v1.{lanes}, v2.{lanes}" for name in ("add", "sub")]
        forms += [f"{name} v0.{lanes}, v1.{lanes}, #7" for name in ("shl", "sshr", "ssra", "ushr", "usra")]
        forms.append(f"cmlt v0.{lanes}, v1.{lanes}, #0")
    forms += ["bic v0.4s, #0xe0, lsl #24", "bic v0.2s, #0xe1, lsl #8", "mvni v0.4s, #0x10, lsl #24"]
    forms += ["shrn v0.2s, v1.2d, #29", "shrn2 v0.4s, v1.2d, #29", "umlal v0.2d, v1.2s, v2.2s"]
    forms += ["umlal2 v0.2d, v1.4s, v2.4s", "umull2 v0.2d, v1.4s, v2.4s", "umlal v0.2d, v1.2s, v2.s[1]"]
    forms += ["umlsl v0.2d, v1.2s, v2.2s", "umlsl2 v0.2d, v1.4s, v2.4s", "uzp2 v0.4s, v1.4s, v2.4s"]
    assert {form.split()[0] for form in forms} >= aarch64.SPELT_OUT
    forms += ["xtn v0.2s, v1.2d", "uzp1 v0.4s, v1.4s, v2.4s", "zip2 v0.2d, v1.2d, v2.2d", "mov v0.s[2], v1.s[1]"]
    around = "ldr q0, [%1]; ldr q1, [%2]; ldr q2, [%3]; {}; str q0, [%0]"
    return [f'"{around.format(form)}" :: {POINTERS} : "v0", "v1", "v2", "memory"' for form in forms]


def armv7_statements():
    operands = {
        "vshrn": "d0, q1, #29",
        "vmovn": "d0, q1",
        "vm.*l": "q0, d2, d4",
        "vs[hr].*": "q0, q1, #7",
        ".*": "q0, q1, q2",
    }
    forms = []
    for name in armv7.MEANINGS:
        fitting = next(each for kind, each in operands.items() if re.fullmatch(kind, name.split(".")[0]))
        forms.append(f"{name.replace('shrn.32', 'shrn.i64')} {fitting}")
    forms += [f"{name}.i32 q0, #0xa500" for name in ("vmov", "vmvn", "vorr", "vbic")]
    forms += ["vmov.i32 d1, #0xa5ffff", "vmvn.i16 d0, #0xa500", "vmov.i8 q0, #0xa5", "vmov.i64 q0, #0xff00ff0000ffff"]
    forms += ["vmov.32 r4, d2[1]; vmov.32 d0[1], r4", "vmov r4, s5; vdup.32 d1, r4", "vld1.32 {d0[1]}, [%2]"]
    around = "vld1.32 {q0}, [%1]; vld1.32 {q1}, [%2]; vld1.32 {q2}, [%3]; FORM; vst1.32 {q0}, [%0]"
    return [f'"{around.replace("FORM", form)}" :: {POINTERS} : "r4", "q0", "q1", "q2", "memory"' for form in forms]


def wasm_statements():
    w, x, y = (f"local.get %{number}; v128.load 0;" for number in (1, 2, 3))
    a, b = (f"local.get %{number}; f64.load 0;" for number in (2, 3))
    binary = ["v128.and", "v128.andnot", "v128.or", "v128.xor", "i64x2.extmul_low_i32x4_u", "i64x2.extmul_high_i32x4_u"]
    binary += [f"{kind}.{name}" for kind in ("i32x4", "i64x2", "f64x2") for name in ("add", "sub", "mul")]
    binary.append("i32x4.min_u")
    binary.append("i8x16.shuffle " + ", ".join(str(7 * index % 32) for index in range(16)))
    unary = ["v128.not", "i32x4.neg", "i64x2.neg", "i64x2.extend_low_i32x4_u", "i64x2.extend_high_i32x4_u"]
    unary += [f"i32.const 71; {kind}.{name}" for kind in ("i32x4", "i64x2") for name in ("shl", "shr_s", "shr_u")]
    forms = [f"{x} {y} {each}" for each in binary] + [f"{x} {each}" for each in unary]
    forms += [f"{w} {x} {y} {each}" for each in ("v128.bitselect", "f64x2.relaxed_madd")]
    for kind in "i32x4", "i64x2", "f64x2":
        forms += [f"{x} {kind}.extract_lane 1; {kind}.splat", f"{w} {x} {kind}.extract_lane 0; {kind}.replace_lane 1"]
    for bits in 8, 16, 32, 64:
        forms += [f"local.get %2; v128.load{bits}_splat 0", f"local.get %2; {y} v128.load{bits}_lane 0, 1"]
        forms.append(f"local.get %0; {x} v128.store{bits}_lane 16, 1; {w} nop")
    forms += ["local.get %2; i64x2.load32x2_u 0", f"{a} i64.reinterpret_f64; f64.convert_i64_s; f64x2.splat"]
    forms += [
        f"{a} {b} f64.{name}; i64.reinterpret_f64; f64.reinterpret_i64; f64x2.splat" for name in ("add", "sub", "mul")
    ]
    forms.append(f"f64.const 0.0; {a} f64.copysign; f64x2.splat")
    lines = (f"local.get %0; {form}; v128.store 0".replace(";", r"\n") for form in forms)
    return [f'"{each}" :: {POINTERS} : "memory"' for each in lines]


@pytest.mark.parametrize(
    ("name", "features", "statements"),
    [
        ("host", ["avx2", "fma"], x86_statements),
        ("qemu-aarch64", ["neon"], aarch64_statements),
        ("qemu-armv7", ["neon"], armv7_statements),
        ("node", ["simd128", "relaxed-simd", "fused-madd"], wasm_statements),
    ],
)
def test_the_recording_gives_what_the_device_does(build, device, name, features, statements):
    info = device(name).info
    if not set(features) <= set(info.features):
        missing(f"{name} lacks one of {features}")
    built, program, path = recorded(build, KERNEL, statements(), info.target, features)
    if name == "node":
        assert wasm.MEANINGS.keys() <= {each.code for function in program.module.functions for each in function.body[1]}
    assert_same_results(device(name), built, path)


def test_the_recording_of_avx512_gives_what_a_cpu_with_it_does(build, device):
    if not set(AVX512) <= set(device("host").info.features):
        pytest.skip("this CPU lacks AVX-512 IFMA, and qemu has none")
    statements = avx512_statements([*sorted(avx512.NAMES), "vpblendmq"])
    built, _, path = recorded(build, WIDE_KERNEL, statements, Target.X86_64, AVX512)
    assert_same_results(device("host"), built, path)


def recorded(build, kernel, statements, target, features):
    source = kernel % "\n".join(f"TRY({each})" for each in statements)
    built = build(source, f"limb_bits = 32\n[targets]\n{target} = {features}", target, "secp256k1-fp")
    subject = Subject.of(built, target)
    program = program_of(subject)
    [[path]] = RecordedCall(subject, program, subject.call("mont_mul")).products
    unmodelled = {program.describe(node.position) for node in path.circuit.nodes if node.operation == OPAQUE}
    assert not unmodelled, unmodelled
    return built, program, path


def assert_same_results(device, built, path):
    draw = random.Random(1)
    for _ in range(3):
        x, y = (sum(bits_of(draw.uniform(-4, 4)) << 64 * index for index in range(4)) for _ in range(2))
        with pytest.raises(Wrong) as wrong:
            run_operands(device, "vectors", x, y, built)
        words = path.circuit.run(path.limbs_for((x, y), built.contract.layout))
        assert int(wrong.value.counterexample.returned, 16) == words[path.result[0]]
