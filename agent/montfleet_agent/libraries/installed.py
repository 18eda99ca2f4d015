"""The libraries that this machine's operator has installed: a file for each."""

import logging
import zlib
from pathlib import Path

import platformdirs

from montfleet_agent.libraries.catalogue import LIBRARIES, Library
from montfleet_agent.libraries.recipes import FIELDS
from montfleet_core.errors import UserError
from montfleet_core.files import write_private
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import Suite

_log = logging.getLogger(__name__)


def damage_of(library: Library) -> str:
    return f"the installed {library.name} is damaged: run `montfleet libraries install {library.name}`"


class InstalledLibraries:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_data_path("montfleet-libraries")

    def has(self, library: Library) -> bool:
        return self._read(library) is not None

    def has_all_of(self, library: Library) -> bool:
        """All that this machine can build today: it may have another CPU, or more of Rust's targets."""
        bundle = self._read(library)
        return bundle is not None and not library.can_add_to(bundle)

    def has_damaged(self, library: Library) -> bool:
        return self._path(library).exists() and not self.has(library)

    def has_outdated(self, library: Library) -> bool:
        """Whether it was installed for an adapter that montfleet no longer has."""
        return not self._path(library).exists() and bool(self._files(library))

    def put(self, library: Library, built: Bundle) -> None:
        """A running agent never sees it half written."""
        write_private(self._path(library), built.pack())
        for outdated in self._files(library) - {self._path(library)}:
            outdated.unlink()

    def remove(self, library: Library) -> None:
        for path in self._files(library):
            path.unlink()

    def suite(self) -> Suite:
        """Without any that is damaged: kernels can be judged all the same."""
        kernels = {}
        for library in LIBRARIES:
            if bundle := self._read(library):
                kernels[library.kernel_name] = library.kernel(bundle)
            elif self.has_damaged(library):
                _log.warning("%s", damage_of(library))
        return Suite(kernels, FIELDS)

    def _read(self, library: Library) -> Bundle | None:
        try:
            return Bundle.unpack(self._path(library).read_bytes())  # The compressed form ends in a checksum.
        except (OSError, ValueError, UserError, zlib.error):
            return None

    def _files(self, library: Library) -> set[Path]:
        return set(self.folder.glob(f"{library.name}.*"))

    def _path(self, library: Library) -> Path:
        return self.folder / f"{library.name}.{library.adapter_digest[:16]}"
