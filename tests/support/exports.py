"""Builds exported files into one program with an ordinary compiler, and holds its answers against Python's."""

import random
import re
import subprocess
from pathlib import Path

from montfleet_core.suite.layout import Layout

USER = Path(__file__).parents[1] / "cli/use_export.c"
COUNT = 11  # As there.


class Exported:
    """All that it knows of the file, it reads from the file."""

    def __init__(self, path, modulus):
        self.path, self.text = path, path.read_text()
        self.prefix = re.search(r"^void (\w+)_mul\(", self.text, re.MULTILINE)[1]
        self.layout = Layout(modulus, self._macro("LIMB_BITS"), self._macro("LIMBS"))
        draw, count = random.Random(modulus), COUNT * self._macro("LANES")
        self.x, self.y = ([modulus - 1, *(draw.randrange(modulus) for _ in range(count - 1))] for _ in "xy")

    def _macro(self, name):
        return int(re.search(rf"#define {self.prefix.upper()}_{name} (\d+)", self.text)[1])

    def flags(self, target):
        common = re.search(r"^// Flags +(.*)", self.text, re.MULTILINE)[1]
        own = re.search(rf"^// (?:Targets)? +{target}(?:, with (.*))?$", self.text, re.MULTILINE)[1]
        return f"{common} {own or ''}".split()

    def user_macros(self):
        upper = self.prefix.upper()
        return [
            f'-DFILE_NAME="{self.path}"',
            f"-D{upper}_DECLARATIONS_ONLY",
            f"-Dname(x)={self.prefix}_##x",
            f"-DNAME(x)={upper}_##x",
            f"-DOWN_ELEMENT={int(f'void {self.prefix}_pack(' in self.text.partition('diagnostic push')[0])}",
        ]

    def expected(self):
        p = self.layout.modulus
        products, squares = [x * y % p for x, y in zip(self.x, self.y, strict=True)], [x * x % p for x in self.x]
        return self.layout.encode([p, self.layout.radix % p, *products, *squares, *products, *squares])


def run_together(exports, folder, compiler, target, launcher=()):
    """The program's output. Any warning is an error."""

    def build(*arguments):
        ran = subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", *arguments], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr

    objects = []
    for each in exports:
        objects += folder / f"{each.prefix}.o", folder / f"{each.prefix}-user.o"
        build(*each.flags(target), "-c", each.path, "-o", objects[-2])
        build(*each.user_macros(), "-c", USER, "-o", objects[-1])
    calls = "".join(f"void {each.prefix}_use(void); {each.prefix}_use();" for each in exports)
    (folder / "main.c").write_text(f"int main(void) {{ {calls} }}")
    build(folder / "main.c", *objects, "-o", folder / "program")
    operands = b"".join(each.layout.encode(each.x + each.y) for each in exports)
    return subprocess.run([*launcher, folder / "program"], input=operands, capture_output=True, check=True).stdout
