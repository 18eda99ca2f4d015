"""Which builds are made of nothing but the tokens that the C preprocessor gives."""

from montfleet_core.suite.cases import is_library
from montfleet_core.suite.kernels import RUST_FILE, Kernel
from montfleet_core.suite.languages import WASM_FILE

POSITION_WORDS = b"__LINE__", b"__builtin_LINE", b"__builtin_COLUMN", b"__builtin_FILE", b"__builtin_source_location"
# The assembler reads files by itself, and a comment may be all that keeps a warning away.
_OTHER_WORDS = b"incbin", b".include", b"diagnosticerror", b"diagnosticfatal"
_BETWEEN_STRINGS = b'"\\ \t\n'


def is_plain_c(kernel: Kernel) -> bool:
    """C, C++ or assembly. Any other tool may read a file in any way."""
    has_other_tools = kernel.package or kernel.manifest.generate or kernel.has(RUST_FILE) or kernel.has(WASM_FILE)
    return not (has_other_tools or is_library(kernel.name))


def reads_more_than_tokens(code: bytes) -> bool:
    squeezed = code.translate(None, _BETWEEN_STRINGS).lower()
    return any(word in code for word in POSITION_WORDS) or any(word in squeezed for word in _OTHER_WORDS)
