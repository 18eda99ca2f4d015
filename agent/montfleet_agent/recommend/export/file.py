"""Puts an exported file together, and makes a recipe of it so that it can face the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.recommend.export.amalgamation import comment
from montfleet_agent.recommend.export.body import joined_sources
from montfleet_agent.recommend.export.interface import Interface
from montfleet_agent.recommend.export.names import file_scope_names, macros_of
from montfleet_agent.recommend.export.preface import COMMON_FLAGS, preface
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
#ifdef __cplusplus  // These are plain C.
#pragma GCC diagnostic ignored "-Wnarrowing"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
#if defined(__OPTIMIZE__) && !defined(__clang__)  // At lower levels gcc runs out of registers for inline assembly.
#pragma GCC push_options
#pragma GCC optimize({gcc_options})
#endif
#pragma push_macro("NDEBUG")  // Every build has it.
#undef NDEBUG
#define NDEBUG 1
{renames}{code}
{restores}#pragma pop_macro("NDEBUG")
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC pop_options
#endif
#pragma GCC diagnostic pop

{definitions}
#endif
{licences}"""
_EXPORT_FILE = "export.h"


@dataclass(frozen=True)
class Export:
    content: bytes
    recipe: Recipe  # A kernel whose one source is that content, called by its public names.


def export(
    toolchain: Toolchain,
    recipe: Recipe,
    contract: Contract,
    prefix: str,
    how_chosen: str,
    beware: Sequence[str],
    licences: Mapping[str, str],
) -> Export:
    """Raises CannotJoin."""
    settings = recipe.variant.settings
    interface, code = Interface(prefix, settings, contract.layout), joined_sources(recipe, contract)
    renames = {name: f"{prefix}_private_{name}" for name in sorted(file_scope_names(toolchain, code, settings))}
    renames |= {name: interface.public_names[name] for name in interface.kernels_own}
    renames |= {"element": f"{prefix}_element"} if settings.element else {}
    renames = {old: new for old, new in renames.items() if old != new}
    content = _LAYOUT.format(
        preface="\n".join(preface(recipe, contract, interface, how_chosen, beware, licences)),
        guard=f"{prefix.upper()}_DECLARED",
        declarations="\n".join(interface.declarations()),
        declarations_only=interface.declarations_only,
        renames=_as_macros(renames),
        code=code,
        gcc_options=", ".join(f'"{flag}"' for flag in COMMON_FLAGS),
        restores="".join(f"#undef {name}\n" for name in (*renames, *macros_of(code))),
        licences="".join(map(_as_comments, licences.items())),
        definitions="\n".join(interface.definitions()),
    ).encode(errors="surrogateescape")
    return Export(content, _recipe_of(content, recipe, interface))


def _as_macros(values: dict[str, str]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def _as_comments(licence: tuple[str, str]) -> str:
    name, text = licence
    return "\n" + "".join(f"{comment(line)}\n" for line in (f"---- {name}", *text.splitlines()))


def _recipe_of(content: bytes, original: Recipe, interface: Interface) -> Recipe:
    """A kernel that includes the file, and points the harness at its public names."""
    pointers = interface.public_names | {"element": f"{interface.prefix}_element"}
    source = f'#include "{_EXPORT_FILE}"\n{_as_macros(pointers)}'
    files = {_EXPORT_FILE: content, SOURCE_FILE: source.encode()}
    sources = Bundle({f"{original.kernel.name}/{name}": each for name, each in files.items()})
    settings = original.variant.settings.model_copy(update={"square": True, "batch": True, "defines": {}})
    kernel = replace(original.kernel, sources=sources, include_folders=(), units=(), prefix=interface.prefix)
    return Recipe(kernel, replace(original.variant, settings=settings), original.field)
