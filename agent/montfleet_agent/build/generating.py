"""Runs a kernel's `[[generate]]` steps, in the sandbox, with the system's own programs."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from montfleet_agent.build.toolchain import COMPILE_CPU_SECONDS, BuildError, BuildTimeout
from montfleet_agent.sandbox import SYSTEM_FOLDERS, Exit, Sandbox
from montfleet_agent.seccomp import Spawning
from montfleet_agent.shares import MEMORY_BYTES
from montfleet_agent.trouble import MachineTrouble, check_room
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.generators import output_path
from montfleet_core.suite.kernels import Kernel, Recipe
from montfleet_core.suite.manifest import Generator
from montfleet_core.targets import Target

# Never the agent's own PATH: a commit names the program, and must not thereby get to see a home folder.
PROGRAM_PATH = "/usr/local/bin:/usr/bin:/bin"

_READABLE = (
    *SYSTEM_FOLDERS,
    *(Path("/usr", name) for name in ("share", "include")),
    *(Path("/usr/local", name) for name in ("bin", "lib", "lib64", "libexec", "share", "include")),
    Path("/etc/alternatives"),
)
_ENVIRONMENT = f"PATH={PROGRAM_PATH}", "LC_ALL=C", "PERL_HASH_SEED=0", "PYTHONHASHSEED=0"  # For the same output.
_SCRATCH = Path("/temporary")
_RESERVED_BYTES = 2**34  # Address space, of which Node takes much.


def lacks(kernel: Kernel, target: Target) -> str | None:
    """Why this machine cannot run the kernel's generators."""
    missing = [name for name in _programs(kernel, target) if not _find(name)]
    return f"the agent has no {missing[0]} in {PROGRAM_PATH}, and its generator needs that" if missing else None


def generator_inputs(recipe: Recipe, contract: Contract, target: Target) -> str:
    """All but the sources that the outputs depend on. A program is known by its size and date."""
    commands = [(_command(step, recipe, contract, target), step.output) for step in _steps(recipe.kernel, target)]
    programs = filter(None, map(_find, _programs(recipe.kernel, target)))
    return repr((commands, [(found.stat().st_size, found.stat().st_mtime_ns) for found in programs]))


def generate(sandbox: Sandbox, folder: Path, home: Path, recipe: Recipe, contract: Contract, target: Target) -> None:
    """Fills the outputs in. The sources lie in `folder`, where `home` is the suite's. Raises BuildError."""
    for number, step in enumerate(_steps(recipe.kernel, target)):
        output = (home / output_path(recipe.kernel.name, step)).resolve()
        scratch = _SCRATCH if sandbox.isolates else folder / f".temporary-{number}"
        environment = *_ENVIRONMENT, f"TMPDIR={scratch}"
        ended = sandbox.run(
            # By its bare name, or /proc/self/exe would be a path, which Perl would take for its own.
            ["env", *environment, *_command(step, recipe, contract, target)],
            cpu_seconds=COMPILE_CPU_SECONDS,
            memory_bytes=MEMORY_BYTES,
            reserved_bytes=_RESERVED_BYTES,
            readable=(*_READABLE, folder),
            workdir=home / recipe.kernel.name,
            writable=output,
            scratch=scratch,
            spawning=Spawning.BUILD_TOOLS,
        )
        log = ended.log.replace(f"{folder}/", "")
        if ended.has_failed:
            raise _failure(step, ended, log, folder)
        if not output.stat().st_size:
            output.write_bytes(ended.output)
        if not output.stat().st_size:
            raise BuildError(f"does not generate {step.output}: {step.run[0]} wrote nothing", log, is_repeatable=False)


def _failure(step: Generator, ended: Exit, log: str, folder: Path) -> Exception:
    """Its words are the kernel's own, so they are never taken as evidence against the machine."""
    if ended.was_killed:
        return MachineTrouble(f"cannot generate {step.output}: {step.run[0]} {ended.killing}")
    check_room(folder)
    cause = f"it took over {COMPILE_CPU_SECONDS} seconds" if ended.timed_out else log.strip().rpartition("\n")[2]
    kind = BuildTimeout if ended.used_up_cpu else BuildError
    return kind(f"does not generate {step.output}: {cause or ended.cause}", log, is_repeatable=False)


def _steps(kernel: Kernel, target: Target) -> list[Generator]:
    return [step for step in kernel.manifest.generate if target in step.targets]


def _programs(kernel: Kernel, target: Target) -> Iterator[str]:
    for step in _steps(kernel, target):
        yield from (step.run[0], *step.needs)


def _find(program: str) -> Path | None:
    """Where it really lies, if the sandbox can see that."""
    found = shutil.which(program, path=PROGRAM_PATH)
    real = Path(found).resolve() if found else None
    return real if real and any(map(real.is_relative_to, _READABLE)) else None


def _command(step: Generator, recipe: Recipe, contract: Contract, target: Target) -> list[str]:
    layout = contract.layout
    values = {
        "{target}": target,
        "{field}": recipe.field.name,
        "{modulus}": layout.modulus,
        "{limb_bits}": layout.limb_bits,
        "{limbs}": layout.limbs,
    }
    return [re.sub(r"\{\w+\}", lambda name: str(values.get(name[0], name[0])), word) for word in step.run]
