"""A Go package that imports one of the project's."""

import posixpath
import re

from montfleet_core.scaffolding.wrappers.skeleton import MANIFEST, Project, Skeleton, likeliest, quoted

_MODULE_FILE = "go.mod"
_MODULE = """\
module kernel

go {language}

require {module} v{major}.0.0

replace {module} => {path}
"""
_SOURCE = """\
package kernel

import field {package}

// Name your field's type here. In memory it must be its limbs, least significant first, in Montgomery form.
func MontMul(z, x, y *field.Element) {{ z.Mul(x, y) }}
"""
_TARGETS = 'targets = { x86_64 = ["bmi2", "adx"] }  # Go code sees only the features that are listed.\n'


def skeleton_for(project: Project) -> Skeleton | None:
    text = project.read(_MODULE_FILE) if _MODULE_FILE in project.files else ""
    sources = [file for file in project.files if file.endswith(".go") and not file.endswith("_test.go")]
    folder = likeliest(each for each in map(posixpath.dirname, sources) if "internal" not in each.split("/"))
    if folder is None or not (module := re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)):
        return None
    language, major = re.search(r"^go\s+(\S+)", text, re.MULTILINE), re.search(r"/v(\d+)$", module[1])
    files = {
        "kernel.toml": MANIFEST + _TARGETS,
        _MODULE_FILE: _MODULE.format(
            language=language[1] if language else "1.21",
            module=module[1],
            major=major[1] if major else 0,
            path=quoted(project.from_kernel("")),
        ),
        "kernel.go": _SOURCE.format(package=quoted(posixpath.join(module[1], folder).rstrip("/"))),
    }
    step = f"name your field's type in {project.kernel_folder}/kernel.go, and run `go mod tidy` there"
    return Skeleton("Go", files, [_MODULE_FILE, *_paths_of_imports(project, module[1], folder)], step)


def _paths_of_imports(project: Project, module: str, first: str) -> list[str]:
    """Of the package, and of those in the module that it imports or that its assembly includes from."""
    packages, paths = [first], []
    for package in packages:  # It grows as it is read.
        files = [file for file in project.files if posixpath.dirname(file) == package and not file.endswith("_test.go")]
        sources = [file for file in files if file.endswith((".go", ".s", ".h"))]
        holds_others = any(posixpath.dirname(file).startswith(f"{package}/") for file in project.files)
        paths += sources if holds_others or not package else [package]
        text = "".join(map(project.read, sources))
        imported = re.findall(rf'"{re.escape(module)}(?:/([^"]+))?"', text)
        included = (posixpath.normpath(f"{package}/{each}") for each in re.findall(r'#include "(\.\./.+)/', text))
        packages += dict.fromkeys(each for each in (*imported, *included) if each not in packages)
    return project.existing(*paths)
