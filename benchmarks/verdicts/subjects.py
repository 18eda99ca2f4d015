"""Builds of one kernel whose differences are known by construction."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite

FIELD = "bn254-fr"
NEVER = 4_000_000_000  # More calls than any launch makes.

_SOURCES = Path(__file__).with_name("kernels")
_VECTOR_MANIFEST = """limb_bits = 29
element = true
lanes = 4
targets = { x86_64 = ["avx2"], aarch64 = ["neon"], wasm32 = ["simd128"] }
"""


class Kernel(StrEnum):
    SCALAR = "scalar"
    VECTOR = "vector"
    RUST = "rust"


@dataclass(frozen=True)
class Subject:
    """It pays for `extra_products` more products once in `period` calls."""

    kernel: Kernel
    period: int = NEVER
    extra_products: int = 1
    has_unused_function: bool = False
    padding: int = 0  # Stores that never run.

    def equals(self) -> list["Subject"]:
        """Other machine code that runs the same instructions."""
        # On x86-64 these paddings move the caller by 16, 32 and 48 bytes within a cache line.
        padded = (replace(self, padding=stores) for stores in (10, 12, 14))
        return [replace(self, has_unused_function=True), replace(self, period=NEVER + 1), *padded]

    def with_rare_cost(self) -> "Subject":
        return replace(self, period=2000, extra_products=40)

    def build(self, workbench: Workbench) -> Build:
        """Compiled and gated like any submitted kernel."""
        manifest = _VECTOR_MANIFEST if self.kernel is Kernel.VECTOR else "limb_bits = 64\n"
        sources = self._in_rust() if self.kernel is Kernel.RUST else self._in_c()
        files = {"kernel.toml": f'fields = ["{FIELD}"]\n{manifest}', **sources}
        bundle = Bundle({f"subject/{name}": text.encode() for name, text in files.items()})
        return gated_build(workbench, Suite.from_bundle(bundle, "benchmark"), "subject")

    @property
    def _constants(self) -> dict[str, int]:
        edits = {"UNUSED_FUNCTION": int(self.has_unused_function), "PADDING": self.padding}
        return {"PERIOD": self.period, "EXTRA_PRODUCTS": self.extra_products, **edits}

    def _in_c(self) -> dict[str, str]:
        is_vector = self.kernel is Kernel.VECTOR
        one = [f"{{{limb}, {limb}, {limb}, {limb}}}" for limb in _one(29, 9)] if is_vector else _one(64, 4)
        macros = {**self._constants, "MONTGOMERY_ONE": ", ".join(one)}
        defines = "".join(f"#define {name} {value}\n" for name, value in macros.items())
        headers = {path.name: path.read_text() for path in _SOURCES.glob("*.h")}
        return {"kernel.c": defines + (_SOURCES / f"{self.kernel}.c").read_text(), **headers}

    def _in_rust(self) -> dict[str, str]:
        lines = [f"const {name}: usize = {value};" for name, value in self._constants.items()]
        lines.append(f"const MONTGOMERY_ONE: Limbs = [{', '.join(_one(64, 4))}];")
        return {"kernel.rs": "\n".join([*lines, (_SOURCES / "rust.rs").read_text()])}


def gated_build(workbench: Workbench, suite: Suite, kernel: str) -> Build:
    recipe = suite.recipes[kernel, "default", FIELD]
    with workbench.analysis_put_off():
        workbench.check([recipe], lambda _: True)
    if (build := workbench[recipe].build) is None:
        raise UserError(f"{recipe}: {workbench[recipe].check.reason}")
    return build


def _one(limb_bits: int, limbs: int) -> list[str]:
    one = pow(2, limb_bits * limbs, BUILT_IN_FIELDS[FIELD].modulus)
    return [hex((one >> limb_bits * index) % 2**limb_bits) for index in range(limbs)]
