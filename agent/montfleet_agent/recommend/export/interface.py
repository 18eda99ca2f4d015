"""What an exported file offers to a program. It is the same for every kernel, but for an element type of its own."""

from dataclasses import dataclass

from montfleet_agent.build import signatures
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.manifest import Settings
from montfleet_core.suite.overlap import squares_need_a_copy


@dataclass(frozen=True)
class Interface:
    prefix: str
    settings: Settings
    layout: Layout

    @property
    def declarations_only(self) -> str:
        """The macro that makes the file its own header."""
        return f"{self.prefix.upper()}_DECLARATIONS_ONLY"

    @property
    def public_names(self) -> dict[str, str]:
        """By the names that kernels use."""
        return {f"mont_{each}": f"{self.prefix}_{each}" for each in self._signatures}

    @property
    def kernels_own(self) -> list[str]:
        """The entry points that the kernel defines itself."""
        return [f"mont_{each}" for each in self._signatures if each not in self._stand_ins]

    def declarations(self) -> list[str]:
        prefix, macro = self.prefix, self.prefix.upper()
        lines = [
            f"#define {macro}_LIMBS {self.layout.limbs}",
            f"#define {macro}_LIMB_BITS {self.layout.limb_bits}",
            f"#define {macro}_LANES {self.settings.lanes}",
            f"typedef uint{self.layout.word_bits}_t {prefix}_limb_t;",
        ]
        if self.settings.element:
            lines += [
                f"typedef struct {prefix}_element {prefix}_element_t;",
                f"extern const size_t {prefix}_element_size, {prefix}_element_alignment;",
            ]
        else:
            lines.append(f"typedef {prefix}_limb_t {prefix}_element_t[{macro}_LIMBS];")
        constants = [f"extern const {self._array(name)};  // {what}" for name, (what, _) in self._constants.items()]
        return [*lines, "", *constants, "", *(f"{signature};" for signature in self._signatures.values())]

    def definitions(self) -> list[str]:
        """Of all that the kernel does not define."""
        prefix = self.prefix
        lines = [
            f"const {self._array(name)} = {{{', '.join(map(hex, self.layout.split(value)))}}};"
            for name, (_, value) in self._constants.items()
        ]
        if self.settings.element:
            lines += [
                f"const size_t {prefix}_element_size = sizeof({prefix}_element_t);",
                f"const size_t {prefix}_element_alignment = __alignof__({prefix}_element_t);",
            ]
        for name, statement in self._stand_ins.items():
            lines += "", f"{self._signatures[name]} {{", f"  {statement}", "}"
        return lines

    def _array(self, name: str) -> str:
        return f"{self.prefix}_limb_t {self.prefix}_{name}[{self.prefix.upper()}_LIMBS]"

    @property
    def _constants(self) -> dict[str, tuple[str, int]]:
        modulus, radix = self.layout.modulus, self.layout.scale
        return {
            "modulus": ("p", modulus),
            "r": ("R mod p, which is 1 in Montgomery form", radix % modulus),
            "r_squared": ("R^2 mod p", radix**2 % modulus),
        }

    @property
    def _signatures(self) -> dict[str, str]:
        pointer = f"{self.prefix}_element_t *"
        value = pointer if self.settings.element else f"{self.prefix}_element_t "
        parameters = {
            "mul": f"{value}z, const {value}x, const {value}y",
            "sqr": f"{value}z, const {value}x",
            "mul_batch": f"{pointer}z, const {pointer}x, const {pointer}y, size_t count",
            "sqr_batch": f"{pointer}z, const {pointer}x, size_t count",
        }
        for op in self.settings.further_ops(self.layout.modulus):
            parameters[op] = signatures.parameters(op, f"{self.prefix}_element_t", self.settings.element)
        if self.settings.element:
            values = f"{self.prefix}_limb_t values[{self.prefix.upper()}_LANES][{self.prefix.upper()}_LIMBS]"
            parameters |= {"pack": f"{pointer}z, const {values}", "unpack": f"{values}, const {pointer}x"}
        return {name: f"void {self.prefix}_{name}({each})" for name, each in parameters.items()}

    @property
    def _stand_ins(self) -> dict[str, str]:
        """For the entry points that the kernel lacks: what the harness did in their place, when it was timed."""
        prefix, settings = self.prefix, self.settings
        z, x, y = (f"&{name}[i]" if settings.element else f"{name}[i]" for name in "zxy")
        each = "for (size_t i = 0; i < count; i++)"
        statements = {}
        by_copy = not settings.square and squares_need_a_copy(settings.overlap)
        if by_copy:
            copy = f"{prefix}_element_t y; __builtin_memcpy(&y, x, sizeof y);"
            statements["sqr"] = f"{copy} {prefix}_mul(z, x, {'&' * settings.element}y);"
        elif not settings.square:
            statements["sqr"] = f"{prefix}_mul(z, x, x);"
        if not settings.batch:
            statements["mul_batch"] = f"{each} {prefix}_mul({z}, {x}, {y});"
        if by_copy or not settings.batch:
            statements["sqr_batch"] = f"{each} {prefix}_sqr({z}, {x});"
        elif not settings.square:
            statements["sqr_batch"] = f"{prefix}_mul_batch(z, x, x, count);"
        return statements
