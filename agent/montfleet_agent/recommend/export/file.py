"""Puts an exported file together, and makes a recipe of it so that it can face the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.recommend.export.body import KERNEL_HEADER, joined_sources, linked_names
from montfleet_agent.recommend.export.interface import Interface
from montfleet_agent.recommend.export.preface import preface
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import SOURCE_FILE, Recipe

_LAYOUT = """\
{preface}

#ifndef {guard}
#define {guard}
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {{
#endif

{declarations}

#ifdef __cplusplus
}}
#endif
#endif

#ifndef {declarations_only}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunknown-pragmas"  // One compiler's hints mean nothing to another.
#pragma GCC diagnostic ignored "-Wunused-function"  // Headers hold more than one kernel needs.
{renames}{code}
#pragma GCC diagnostic pop
{restores}
{definitions}
#endif
"""


@dataclass(frozen=True)
class Export:
    content: bytes
    recipe: Recipe  # A kernel whose one source is that content, called by its public names.


def export(
    toolchain: Toolchain, recipe: Recipe, contract: Contract, prefix: str, how_chosen: str, beware: Sequence[str]
) -> Export:
    """Raises CannotJoin."""
    settings = recipe.variant.settings
    interface, code = Interface(prefix, settings, contract.layout), joined_sources(recipe, contract)
    # Every name that the linker sees takes the prefix, so that several exports can share a program.
    renames = {name: f"{prefix}_private_{name}" for name in sorted(linked_names(toolchain, code, settings))}
    renames |= {name: interface.public_names[name] for name in interface.kernels_own}
    renames |= {"element": f"{prefix}_element"} if settings.element else {}
    renames = {old: new for old, new in renames.items() if old != new}
    content = _LAYOUT.format(
        preface="\n".join(preface(recipe, contract, interface, how_chosen, beware)),
        guard=f"{prefix.upper()}_DECLARED",
        declarations="\n".join(interface.declarations()),
        declarations_only=interface.declarations_only,
        renames=_as_macros(renames),
        code=code,
        restores="".join(f"#undef {name}\n" for name in renames),
        definitions="\n".join(interface.definitions()),
    ).encode(errors="surrogateescape")
    return Export(content, _recipe_of(content, recipe, interface))


def _as_macros(values: dict[str, str]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def _recipe_of(content: bytes, original: Recipe, interface: Interface) -> Recipe:
    """The file has its own copy of kernel.h. So the harness finds another, which only points it at the public names."""
    pointers = interface.public_names | {"MF_OWN_SQUARE": "1", "MF_OWN_BATCH": "1"}
    header = "".join(f"#undef {name}\n" for name in pointers) + _as_macros(pointers)
    sources = Bundle({f"{original.kernel.name}/{SOURCE_FILE}": content, KERNEL_HEADER: header.encode()})
    settings = original.variant.settings.model_copy(update={"square": True, "batch": True, "defines": {}})
    kernel = replace(original.kernel, sources=sources, include_folders=(), units=(), prefix=interface.prefix)
    return Recipe(kernel, replace(original.variant, settings=settings), original.field)
