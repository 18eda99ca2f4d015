"""The comment that opens an exported file. It holds no time and no date, so that the file is reproducible."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from montfleet_agent.build.toolchain import flags_for
from montfleet_agent.recommend.caveats import bound
from montfleet_agent.recommend.export.amalgamation import comment
from montfleet_agent.recommend.export.interface import Interface
from montfleet_core.suite.cases import form_name
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe
from montfleet_core.suite.manifest import Settings
from montfleet_core.suite.overlap import describe
from montfleet_core.targets import Target

# Those of a build's flags that shape its arithmetic, as both gcc and clang spell them.
COMMON_FLAGS = ("-O3", "-fomit-frame-pointer", "-ffp-contract=off", "-fno-tree-vectorize", "-fno-tree-slp-vectorize")

_WIDTH = 117
_LABEL_WIDTH = 10


def target_flags(settings: Settings) -> dict[Target, list[str]]:
    """Those that pick the instruction set. The code model is the harness's own affair."""
    return {
        target: [flag for flag in flags_for(target, features, Path()) if flag[:2] == "-m" and "cmodel" not in flag]
        for target, features in settings.targets.items()
    }


def preface(
    recipe: Recipe,
    contract: Contract,
    interface: Interface,
    how_chosen: str,
    beware: Sequence[str],
    licences: Iterable[str],
) -> list[str]:
    name = form_name(recipe.kernel.name, recipe.variant.name)
    lines = [f"Montgomery multiplication in {recipe.field.name}, z = x*y/R mod p, by the kernel {name}."]
    lines += [*textwrap.wrap(recipe.variant.settings.description, _WIDTH), ""]
    facts = [*_facts(recipe, contract, interface, how_chosen, beware)]
    facts.append(("Licence", f"At the end of this file, in full: {', '.join(licences)}."))
    for label, *sentences in facts:
        wrapped = [line for sentence in sentences for line in _wrap(sentence)]
        lines += (f"{'' if index else label:{_LABEL_WIDTH}}{line}" for index, line in enumerate(wrapped))
    return list(map(comment, lines))


def _wrap(sentence: str) -> list[str]:
    return textwrap.wrap(sentence, _WIDTH - _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)


def _facts(
    recipe: Recipe, contract: Contract, interface: Interface, how_chosen: str, beware: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    layout, prefix = contract.layout, interface.prefix
    operands, results = bound(contract.input_limit, contract), bound(contract.output_limit, contract)
    overlap = describe(recipe.variant.settings.overlap)
    yield "p", hex(layout.modulus)
    yield "R", "1" if layout.is_plain else f"2^{layout.limb_bits * layout.limbs}"
    yield "Limbs", f"{layout.limbs} of {layout.limb_bits} bits, least significant first, in uint{layout.word_bits}_t."
    yield "Bounds", f"Operands are below {operands}, and results below {results}."
    yield "Aliasing", f"In a batch too, these may be the same memory: {overlap}. None may overlap in part."
    conversion = f"Multiply by {prefix}_r_squared to enter Montgomery form, and by the number 1 to leave it."
    yield "Form", "Plain residues, which need no conversion." if layout.is_plain else conversion
    yield (
        "Use",
        "Compile or include this file, as GNU C or C++, with gcc or clang. Its speed depends on the compiler.",
        f"For its declarations alone, define {interface.declarations_only} and include it.",
    )
    by_target = target_flags(recipe.variant.settings).items()
    yield "Flags", " ".join(COMMON_FLAGS)
    yield "Targets", *(f"{target}, with {' '.join(flags)}" if flags else target for target, flags in by_target)
    yield "Chosen", how_chosen
    yield "Beware", *beware
