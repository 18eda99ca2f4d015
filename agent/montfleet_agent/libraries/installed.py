"""The libraries that this machine's operator has installed: a file for each."""

import tempfile
from pathlib import Path

import platformdirs

from montfleet_agent.libraries.catalogue import LIBRARIES, Library
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite


class InstalledLibraries:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or platformdirs.user_data_path("montfleet-libraries")

    def has(self, library: Library) -> bool:
        return self._path(library).exists()

    def has_outdated(self, library: Library) -> bool:
        """Whether it was installed for an adapter that montfleet no longer has."""
        return not self.has(library) and bool(self._files(library))

    def put(self, library: Library, built: Bundle) -> None:
        """A running agent never sees it half written."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
            draft.write(built.pack())
        current = Path(draft.name).replace(self._path(library))
        for outdated in self._files(library) - {current}:
            outdated.unlink()

    def remove(self, library: Library) -> None:
        for path in self._files(library):
            path.unlink()

    def suite(self) -> Suite:
        installed = (each.kernel(Bundle.unpack(self._path(each).read_bytes())) for each in LIBRARIES if self.has(each))
        return Suite({kernel.name: kernel for kernel in installed}, BUILT_IN_FIELDS)

    def _files(self, library: Library) -> set[Path]:
        return set(self.folder.glob(f"{library.name}.*"))

    def _path(self, library: Library) -> Path:
        return self.folder / f"{library.name}.{library.adapter_digest[:16]}"
