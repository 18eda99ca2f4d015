"""The libraries that this machine's operator has installed: a file for each."""

import tempfile
from pathlib import Path

import platformdirs

from montfleet_agent.libraries.catalogue import LIBRARIES, Library
from montfleet_core.bundle import Bundle
from montfleet_core.fields import BUILT_IN_FIELDS
from montfleet_core.suite import Suite


class Shelf:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_data_path("montfleet-libraries")

    def has(self, library: Library) -> bool:
        return self._path(library).exists()

    def has_outdated(self, library: Library) -> bool:
        """Whether it was installed for an adapter that montfleet no longer has."""
        return not self.has(library) and any(self.folder.glob(f"{library.name}.*"))

    def put(self, library: Library, built: Bundle) -> None:
        """A running agent never sees it half written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(built.pack())
        self.remove(library)
        Path(draft.name).replace(self._path(library))

    def remove(self, library: Library) -> None:
        for path in self.folder.glob(f"{library.name}.*"):
            path.unlink()

    def suite(self) -> Suite:
        installed = (each.kernel(Bundle.unpack(self._path(each).read_bytes())) for each in LIBRARIES if self.has(each))
        return Suite({kernel.name: kernel for kernel in installed}, BUILT_IN_FIELDS)

    def _path(self, library: Library) -> Path:
        return self.folder / f"{library.name}.{library.adapter_digest[:16]}"
