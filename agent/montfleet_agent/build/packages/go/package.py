"""Builds a kernel's Go package with Go's own compiler and assembler."""

import platform
import re
import shlex
from collections.abc import Iterable, Mapping
from functools import cache, partial

from elftools.common.exceptions import ELFError

from montfleet_agent.build.packages.go import startup
from montfleet_agent.build.packages.go.fetching import fetch_modules
from montfleet_agent.build.packages.go.linking import entry_points, link
from montfleet_agent.build.packages.go.symbols import IN_REGISTERS, LIST, CannotPlace, Listing, Name, Symbol
from montfleet_agent.build.packages.go.tool import FIXED_VARIABLES, OLDEST, Go, find_go
from montfleet_agent.build.packages.workspace import JOBS, ToolchainLacking, Workspace, run_outside
from montfleet_agent.build.toolchain import BuildError
from montfleet_core.suite.manifest import Settings
from montfleet_core.suite.packages import Package
from montfleet_core.targets import Target

# The last pattern that fits a package wins. Of the standard library, only math/bits is listed, and so can be called.
_LISTED = (
    f"-gcflags=all={LIST}",
    f"-asmflags=all={LIST}",
    "-gcflags=std=",
    "-asmflags=std=",
    f"-gcflags=math/bits={LIST}",
)
_BUILD = "build", f"-p={JOBS}", *_LISTED
_WITHOUT_LISTING = (
    r"""|| { grep -av -e '^	0x' -e '^	rel ' -e ' size=[0-9]' -e '^# ' "$TMPDIR/log" >&2; exit 1; }"""
)
_IMPORT_PATH = re.compile(r"\w[\w.~/+-]*", re.ASCII)
_TOO_OLD = re.compile(r"requires go >= [\w.]+")
_NEVER = re.compile("(?!)")


def build_go_package(workspace: Workspace, settings: Settings, target: Target) -> bytes:
    """An object file, with the entry points under their C names."""
    go = _go_for(target)
    try:
        assembly = _GoBuild(workspace, go, settings).assembly()
    except CannotPlace as reason:
        raise BuildError(f"does not link: {reason}", "", is_repeatable=True) from None
    except BuildError as error:
        if found := _TOO_OLD.search(error.log):
            raise ToolchainLacking(f"the agent's {go.version} is too old: it {found[0]}") from None
        raise
    (workspace.folder / "package.s").write_text(assembly)
    return workspace.toolchain.compile(workspace.folder, "package.s", target, (), "-Qunused-arguments")


def _go_for(target: Target) -> Go:
    if target is not Target.X86_64 or (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise ToolchainLacking("Go is built only on and for x86-64 Linux")
    if (go := find_go()) is None:
        raise ToolchainLacking("the agent has no go")
    if go.is_too_old:
        raise ToolchainLacking(f"the agent's {go.version} is too old: montfleet needs {OLDEST[0]}.{OLDEST[1]}")
    return go


class _GoBuild:
    def __init__(self, workspace: Workspace, go: Go, settings: Settings) -> None:
        self._workspace, self._go, self._features = workspace, go, settings.targets[Target.X86_64]
        self._tags = f"-tags={','.join(settings.features)}"
        self._modules, self._standard = workspace.cache_folder / "go/modules", workspace.cache_folder / "go/standard"
        self._variables = FIXED_VARIABLES | {
            "GOROOT": str(go.root),
            "GOENV": "off",
            "GOPROXY": "off",
            "GOFLAGS": "-trimpath -buildvcs=false",
            "GOMODCACHE": str(self._modules),
            "GOMAXPROCS": "2",
        }
        self._fetched = fetch_modules(go, self._read(Package.GO), self._read("go.sum"), self._modules)

    def assembly(self) -> str:
        self._turn_telemetry_off()
        import_path = self._prepare_imports()
        listing = Listing(self._run(f'{self._build(".")}\ncat "$TMPDIR/log"').decode(errors="replace"))
        entries = entry_points(listing, import_path)
        variables = cache(partial(self._start_up, listing, import_path, entries))
        initialises = startup.has_initialisation(listing)

        def find(name: Name) -> Symbol | None:
            if name.text.startswith("type:"):  # Only the runtime reads one. Other code compares addresses.
                return Symbol(name, "SRODATA", b"", 8)
            listed = listing[name] if name in listing.names else None
            if listed and not (listed.is_variable and initialises):
                return listed
            if name.convention == IN_REGISTERS or name.text.startswith(("runtime.morestack", "go:")):
                return None
            return variables().initialised(name, listed)

        return link(entries, find)

    def _turn_telemetry_off(self) -> None:
        """Its failure to start in the sandbox would head every log."""
        (folder := self._workspace.given / ".config/go/telemetry").mkdir(parents=True)
        (folder / "mode").write_text("off")

    def _prepare_imports(self) -> str:
        """Returns the package's own import path."""
        command = self._command("list", self._tags, "-deps", "-f={{.Standard}} {{.Name}} {{.ImportPath}}", ".")
        *imports, (_, name, own) = (line.split(" ", 2) for line in self._run(command).decode().splitlines())
        if name == "main" or not _IMPORT_PATH.fullmatch(own):
            raise BuildError("does not compile: it must be a package that others can import", "", is_repeatable=True)
        self._compile_standard(path for is_standard, _, path in imports if is_standard == "true")
        return own

    def _compile_standard(self, import_paths: Iterable[str]) -> None:
        """Builds share this, and nothing else: Go's cache misses an edit to a file that assembly includes."""
        self._standard.mkdir(parents=True, exist_ok=True)
        known = [path for path in import_paths if _IMPORT_PATH.fullmatch(path) and "/../" not in path]
        if known:
            variables = self._variables | {"GOCACHE": str(self._standard)}
            run_outside("compile Go's standard library", [self._go.program, *_BUILD, *known], variables, _NEVER)

    def _start_up(self, listing: Listing, import_path: str, entries: Mapping[str, Name]) -> startup.Variables:
        self._compile_standard(startup.IMPORTS)
        startup.write_program(self._workspace.package, import_path, entries)
        steps = (
            self._build(f"-ldflags={startup.LINK_FLAGS}", "-o=../program", f"./{startup.FOLDER}"),
            f'GODEBUG={startup.feature_switches(self._features)} ../program 3>"$TMPDIR/memory" >"$TMPDIR/log" 2>&1'
            ' || { echo "go: its initialisation fails" >&2; grep -v ^GODEBUG "$TMPDIR/log" >&2; exit 1; }',
            'cat ../program "$TMPDIR/memory"',
        )
        try:
            return startup.Variables(listing, self._run("\n".join(steps)))
        except (ELFError, LookupError, ValueError):
            raise BuildError("does not link: its initialisation garbles the answer", "", is_repeatable=False) from None

    def _build(self, *arguments: str) -> str:
        seed = f'cp -Rs {shlex.quote(str(self._standard))} "$GOCACHE"\nrm -f "$GOCACHE/trim.txt"'
        return f'{seed}\n{self._command(*_BUILD, self._tags, *arguments)} 2>"$TMPDIR/log" {_WITHOUT_LISTING}'

    def _command(self, *arguments: str) -> str:
        return shlex.join([str(self._go.program), *arguments])

    def _run(self, script: str) -> bytes:
        # A borrowed module may ask for a newer Go than the kernel's go.mod does. Any error is the next step's to tell.
        script = f"{self._command('list', '-mod=mod', self._tags, '.')} >/dev/null 2>&1 || true\n{script}"
        variables = self._variables | {"GOCACHE": str(self._workspace.root / "cache")}
        return self._workspace.run(script, variables, (*self._go.files, self._standard, *self._fetched))

    def _read(self, name: str) -> str:
        path = self._workspace.package / name
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
