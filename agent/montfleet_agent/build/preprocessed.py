"""What a build is made of once its macros and `#if`s are worked out. That takes a tenth of a compilation."""

import posixpath
import re

from montfleet_agent.build.plain_c import reads_more_than_tokens
from montfleet_agent.build.toolchain import Toolchain
from montfleet_agent.build.units import preprocess_units
from montfleet_agent.cache import digest
from montfleet_agent.trouble import scratch_folder
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Recipe
from montfleet_core.targets import Target

_DEFINITION = re.compile(rb"^#(?:define|undef) (\w+).*$", re.MULTILINE)
_PRAGMA = re.compile(rb"^[ \t]*+#[ \t]*+pragma(.*)", re.MULTILINE)
_RAW_STRING = re.compile(rb'R"(?<!\wR")|(?:\b[uUL]|u8)R"')
_WORD = re.compile(rb"\w+")


def preprocessed_digest(toolchain: Toolchain, recipe: Recipe, contract: Contract, target: Target) -> str | None:
    """Of a kernel in plain C. Equal digests make equal builds. None if its tokens do not settle that.

    Raises BuildError.
    """
    with scratch_folder("build") as folder:
        home = recipe.kernel.sources.write_to(folder)
        units = []
        for text in map(_tokens, preprocess_units(toolchain, folder, home, recipe, contract, target)):
            if reads_more_than_tokens(text):
                return None
            units.append(digest(text))
    languages = [posixpath.splitext(path)[1] for path in recipe.kernel.units]
    return digest(repr((recipe.variant.settings.targets[target], languages)), *units)


def _tokens(output: bytes) -> bytes:
    """The definitions stay if a pragma names one, since only the compiler proper expands those."""
    in_pragmas = set(_WORD.findall(b" ".join(_PRAGMA.findall(output))))
    if _RAW_STRING.search(output) or in_pragmas.intersection(_DEFINITION.findall(output)):
        return output
    return b"\n".join(line for line in _DEFINITION.sub(b"", output).split(b"\n") if line.strip())
