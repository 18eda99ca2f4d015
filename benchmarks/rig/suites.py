"""Larger suites than the bundled one."""

from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.kernels import kernel_names


def tenfold(bundle: Bundle) -> Bundle:
    """With nine copies of each kernel."""
    copies = {
        f"copy{number}-{path}": bundle.files[path]
        for number in range(1, 10)
        for kernel in kernel_names(bundle)
        for path in bundle.paths_in(kernel)
    }
    return Bundle({**bundle.files, **copies})
