"""Small repositories whose kernel is a Cargo crate or a Go package, and wraps a product that lives elsewhere."""

from benchmarks.rig.repository import ONE_FIELD
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite

P = BUILT_IN_FIELDS["bn254-fr"].modulus
LIMBS = ", ".join(hex(P >> shift & 2**64 - 1) for shift in range(0, 256, 64))
MU = hex(-pow(P, -1, 2**64) % 2**64)

CRATE = {
    "k/kernel.toml": ONE_FIELD + 'features = "field/reduce"',
    "k/Cargo.toml": 'package = { name = "k", version = "0.0.0", edition = "2021" }\n'
    'dependencies.field.path = "../../field"\n',
    "k/Cargo.lock": 'version = 3\n[[package]]\nname = "field"\nversion = "1.0.0"\n'
    '[[package]]\nname = "k"\nversion = "0.0.0"\ndependencies = ["field"]\n',
    "k/src/lib.rs": '#[no_mangle]\nunsafe extern "C" fn mont_mul(z: *mut [u64; 4], x: &[u64; 4], y: &[u64; 4]) {\n'
    "    *z = field::mul(x, y);\n}\n",
    "../Cargo.toml": '[workspace]\nmembers = ["field", "not-borrowed"]\npackage.version = "1.0.0"\n',
    "../field/Cargo.toml": 'package = { name = "field", version.workspace = true }\nfeatures.reduce = []\n',
    "../field/src/mu.txt": MU,
    "../field/src/lib.rs": f"""
const P: [u64; 4] = [{LIMBS}];
const MU: u64 = include!("mu.txt");

pub fn mul(x: &[u64; 4], y: &[u64; 4]) -> [u64; 4] {{
    let mut t = vec![0u64; std::hint::black_box(9)];
    let mut add = |from: usize, row: &[u64; 4], by: Option<u64>| {{
        let (by, mut carry) = (by.unwrap_or(t[from].wrapping_mul(MU)), 0u128);
        for j in from..9 {{
            carry += t[j] as u128 + *row.get(j - from).unwrap_or(&0) as u128 * by as u128;
            t[j] = carry as u64;
            carry >>= 64;
        }}
    }};
    for i in 0..4 {{
        add(i, x, Some(y[i]));
        add(i, &P, None);
    }}
    let (mut less, mut borrow) = ([0; 4], 0i128);
    for j in 0..4 {{
        borrow += t[4 + j] as i128 - P[j] as i128;
        less[j] = borrow as u64;
        borrow >>= 64;
    }}
    if cfg!(feature = "reduce") && borrow == 0 {{ less }} else {{ [t[4], t[5], t[6], t[7]] }}
}}
""",
}

GO_PACKAGE = {
    "k/kernel.toml": ONE_FIELD + "batch = true",
    "k/batch.go": 'package k\nimport "example.org/field"\nfunc MontMulBatch(z, x, y *[1 << 20][4]uint64, count int) {\n'
    "for i := range count { field.Mul(&z[i], &x[i], &y[i]) }\n}\n",
    "k/go.mod": "module example.org/k.v2\ngo 1.22\nrequire example.org/field v0.0.0\n"
    "replace example.org/field => ../../field\n",
    "k/k.go": 'package k\nimport "example.org/field"\nfunc MontMul(z, x, y *[4]uint64) { field.Mul(z, x, y) }\n',
    "../field/go.mod": "module example.org/field\ngo 1.22\n",
    "../field/shared/mu.h": f"DATA mu<>(SB)/8, ${MU}\nGLOBL mu<>(SB), 24, $8\n",
    "../field/quotient_amd64.s": '#include "shared/mu.h"\nTEXT ·quotient(SB), 0, $0-16\n'
    "MOVQ low+0(FP), AX\nIMULQ mu<>(SB), AX\nMOVQ AX, ret+8(FP)\nRET\n",
    "../field/field.go": f"""package field

import "math/bits"

var p = []uint64{{{LIMBS}}}

func quotient(low uint64) uint64

func add(t, row []uint64, by uint64) {{
	var carry uint64
	for j, limb := range row {{
		high, low := bits.Mul64(limb, by)
		low, c := bits.Add64(low, carry, 0)
		t[j], carry = bits.Add64(t[j], low, 0)
		carry += high + c
	}}
	t[len(row)] += carry
}}

func Mul(z, x, y *[4]uint64) {{
	var t [8]uint64
	for i := range 4 {{
		add(t[i:], x[:], y[i])
		add(t[i:], p, quotient(t[i]))
	}}
	var borrow uint64
	for j := range 4 {{
		z[j], borrow = bits.Sub64(t[4+j], p[j], borrow)
	}}
	if borrow != 0 {{
		copy(z[:len(p)], t[4:])
	}}
}}
""",
}


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new, 1)}


def suite_of(files):
    return Suite.read_in_this_process(Bundle({path: text.encode() for path, text in files.items()}), "kernels")
