"""What the gate's operands and answers depend on."""

from pathlib import Path

from montfleet_agent.cache import digest_files
from montfleet_core import operations
from montfleet_core.suite import layout

_FOLDERS = Path(__file__).parent, Path(operations.__file__).parent
GATE_VERSION = digest_files(Path(layout.__file__), *(path for folder in _FOLDERS for path in folder.glob("*.py")))
