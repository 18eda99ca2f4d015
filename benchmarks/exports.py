"""Exports every kernel of the suite, and builds it at every level, as C and as C++, with two fields in one file.

Where it can run here, its products are held against Python's. It exits with 1 if any build fails.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from montfleet_agent.build.builder import Builder
from montfleet_agent.build.headers import ZIG_HOME
from montfleet_agent.devices.cpu import cpu_features, host_target
from montfleet_agent.recommend.export.amalgamation import CannotJoin
from montfleet_agent.recommend.export.file import export
from montfleet_agent.recommend.export.preface import target_flags
from montfleet_agent.shares import WORKERS
from montfleet_core.suite.contract import Contract
from montfleet_core.suite.kernels import Kernel, Recipe, Suite
from montfleet_core.targets import Target

FIELDS = "bn254-fr", "bls12-381-fq"
LEVELS = "-O0", "-Og", "-O1", "-Os", "-O2", "-O3"
SECONDS = 120

_TRIPLES = {
    Target.X86_64: "x86_64",
    Target.AARCH64: "aarch64",
    Target.ARMV7: "armv7a-none-eabihf",
    Target.WASM32: "wasm32",
}
# Each lane is given x and y. Both the product and the last square of a batch must come out right.
_CHECK = """
static int check_{name}(void) {{
  static const {name}_limb_t x[] = {x}, y[] = {y}, right[] = {right};
  {name}_limb_t values[3][{NAME}_LANES][{NAME}_LIMBS];
  {name}_element_t a[11], b[11];
  for (int i = 0; i < {NAME}_LANES * {NAME}_LIMBS; i++) {{
    values[0][i / {NAME}_LIMBS][i % {NAME}_LIMBS] = x[i % {NAME}_LIMBS];
    values[1][i / {NAME}_LIMBS][i % {NAME}_LIMBS] = y[i % {NAME}_LIMBS];
  }}
  for (int i = 0; i < 11; i++) {pack}(&a[i], values[0]), {pack}(&b[i], values[1]);
  {name}_mul_batch(a, a, b, 11);
  {name}_sqr_batch(a, a, 11);
  {unpack}(values[2], &a[1]);
  return __builtin_memcmp(values[2], right, sizeof right) != 0;
}}
"""
_COPY = "#define COPY(to, from) __builtin_memcpy(to, from, sizeof a[0])\n"


def program_for(recipes: Sequence[Recipe], builder: Builder) -> str:
    """Raises CannotJoin."""
    parts, draw = [_COPY], random.Random(1).randrange
    for index, recipe in enumerate(recipes):
        contract, name = recipe.contract, f"f{index}"
        assert isinstance(contract, Contract)
        layout = contract.layout
        x, y = draw(layout.modulus), draw(layout.modulus)
        numbers = {"x": x, "y": y, "right": layout.product(*[layout.product(x, y)] * 2)}
        limbs = {key: "{" + ", ".join(map(hex, layout.split(each))) + "}" for key, each in numbers.items()}
        movers = {each: f"{name}_{each}" if recipe.variant.settings.element else "COPY" for each in ("pack", "unpack")}
        parts.append(export(builder.toolchain, recipe, contract, name, "", [], {}).content.decode())
        parts.append(_CHECK.format(name=name, NAME=name.upper(), **limbs, **movers))
    calls = " | ".join(f"check_f{index}()" for index in range(len(recipes)))
    return "".join(parts) + f"int main(void) {{ return {calls}; }}\n"


def failure_of(program: str, recipe: Recipe, target: Target, compiler: str, language: str, level: str) -> str | None:
    """`compiler` is the system's for this machine's target. For another it is the pinned clang.

    The program is run only if this CPU can run it.
    """
    flags = [*target_flags(recipe.variant.settings)[target], "-Wall", "-Wextra", "-Werror", level, f"-x{language}", "-"]
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/program"
        commands: list[list[str | Path]] = [[compiler, *flags, "-o", output], [output]]
        if not set(recipe.variant.settings.targets[target]) <= cpu_features(target):
            commands.pop()
        if target is not host_target():
            freestanding = "-ffreestanding", f"--target={_TRIPLES[target]}", f"-isystem{ZIG_HOME}/lib/include"
            commands = [[ZIG_HOME / "zig", "clang", *freestanding, "-c", *flags, "-o", output]]
        for command in commands:
            try:
                ran = subprocess.run(command, input=program, capture_output=True, text=True, timeout=SECONDS)
            except subprocess.TimeoutExpired:
                return f"it took over {SECONDS} s"
            if ran.returncode:
                return next((line for line in ran.stderr.splitlines() if "error" in line), "a product is wrong")
    return None


def builds_of(kernel: Kernel, suite: Suite) -> Iterator[tuple[Target, list[Recipe]]]:
    """For each target, the first variant that has it, on each field that it serves."""
    for target in Target:
        variant = next((name for name, each in kernel.variants.items() if target in each.targets), "")
        recipes = (suite.recipes.get((kernel.name, variant, field)) for field in FIELDS)
        if served := [recipe for recipe in recipes if recipe and isinstance(recipe.contract, Contract)]:
            yield target, served


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.exports", description=__doc__)
    parser.add_argument("--kernel", action="append", help="by default, all")
    parser.add_argument("--level", action="append", choices=[each[2:] for each in LEVELS], help="by default, all")
    arguments = parser.parse_args()
    suite, builder = Suite.from_folder(Path("kernels")), Builder.for_this_machine()
    levels = [f"-O{each}" for each in arguments.level] if arguments.level else LEVELS
    count = failures = 0
    for name in arguments.kernel or suite.kernels:
        for target, recipes in builds_of(suite.kernels[name], suite):
            try:
                program = program_for(recipes, builder)
            except CannotJoin:
                continue
            ways = list(product(("gcc", "clang") if target is host_target() else ("clang",), ("c", "c++"), levels))
            with ThreadPoolExecutor(WORKERS) as pool:
                results = [pool.submit(failure_of, program, recipes[0], target, *way) for way in ways]
            for way, result in zip(ways, results, strict=True):
                if failure := result.result():
                    print(name, target, *way, failure, flush=True)
                    failures += 1
            count += len(ways)
    print(f"{count - failures} of {count} builds pass")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
