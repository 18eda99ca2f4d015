"""Builds of one kernel whose differences are known by construction."""

from dataclasses import dataclass
from pathlib import Path

from montfleet_agent.build.builder import Build
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite

FIELD = "bn254-fr"
NEVER = 4_000_000_000  # More calls than any launch makes.


@dataclass(frozen=True)
class Subject:
    """It pays for `extra_products` more products once in `period` calls."""

    period: int = NEVER
    extra_products: int = 1
    edit: str = ""  # A macro of kernel.c.

    def build(self, workbench: Workbench) -> Build:
        """Compiled and gated like any submitted kernel."""
        manifest = f'limb_bits = 64\nfields = ["{FIELD}"]\n'
        files = {"subject/kernel.toml": manifest.encode(), "subject/kernel.c": self._source().encode()}
        recipe = Suite.from_bundle(Bundle(files), "benchmark").recipes["subject", "default", FIELD]
        workbench.check([recipe], lambda _: True)
        if (build := workbench[recipe].build) is None:
            raise UserError(f"{self} {workbench[recipe].check.reason}")
        return build

    def _source(self) -> str:
        one = 2**256 % BUILT_IN_FIELDS[FIELD].modulus
        macros = [
            f"PERIOD {self.period}u",
            f"EXTRA_PRODUCTS {self.extra_products}",
            "MONTGOMERY_ONE " + ", ".join(hex(one >> shift & 2**64 - 1) for shift in range(0, 256, 64)),
            self.edit,
        ]
        kernel = Path(__file__).with_name("kernel.c").read_text()
        return "".join(f"#define {macro}\n" for macro in macros if macro) + kernel


BASE = Subject()
EQUALS = (
    Subject(edit="UNUSED_FUNCTION"),
    Subject(period=NEVER + 1),
    # On x86-64 these move the caller by 16, 32 and 48 bytes within a cache line.
    *(Subject(edit=f"SHIFTED_LAYOUT {stores}") for stores in (10, 12, 14)),
)
RARE_COST = Subject(period=2000, extra_products=40)
