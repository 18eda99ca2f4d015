"""An edit that cannot reach the machine code costs no build, and no other edit is ever taken for one."""

import pytest

from montfleet_agent.build.builder import Builder
from montfleet_agent.build.comments import digest_without_comments
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.cache import Cache
from montfleet_agent.engine.local import compare
from montfleet_agent.engine.workbench import Workbench
from montfleet_core.suite.locating import Sides
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target
from tests.support.small_kernels import recipe_of, source, suite_of

PASTE = "#define PASTE(a, b) a##b\n"
PRAGMA = "void f(volatile int *p) {\n#pragma unroll COUNT\nfor (int i = 0; i < 64; i++) *p = i; }"


def files(header, **others):
    """The header is included through a macro."""
    return {"kernel.c": source('#define NAME "edited.h"\n#include NAME'), "edited.h": header} | others


def moved_down(header, **others):
    return files(header, **others), files(f"// A new line.\n{header}", **others)


def edited(header, **others):
    """The edit turns each @ from 1 to 2."""
    return files(header.replace("@", "1"), **others), files(header.replace("@", "2"), **others)


@pytest.mark.parametrize(
    "after",
    [
        '// New.\n\n#define A \\\n  "//" // It\'s "new".\n/* Two\n lines */\nint a = \'"\';  \n\n',
        '#define A \\\r\n  "//"\r\n// Spliced \\\r\n int b;\r\nint a = \'"\'; /* */',
    ],
)
def test_comments_and_blank_lines_do_not_count(after):
    before = '#define A \\\n  "//" // Old.\nint a = \'"\';\n'
    assert len({digest_without_comments(recipe_of(files(each)).kernel) for each in (before, after)}) == 1


REAL_EDITS = {
    "line": moved_down("int a = __LINE__;"),
    "spliced line": moved_down("int a = __LI\\\nNE__;"),
    "pasted line": moved_down(f"{PASTE}int a = PASTE(_, _LINE__);"),
    "line from another file": moved_down('#include "at.inc"\nint a = AT;', **{"at.inc": "#define AT __LINE__"}),
    "built-in line": moved_down(f"{PASTE}int a = PASTE(__built, in_LINE)();"),
    "column": (files("int a = __builtin_COLUMN();"), files("/**/ int a = __builtin_COLUMN();")),
    "assertion": moved_down("#undef NDEBUG\n#include <assert.h>\nvoid f(int a) { assert(a); }"),
    "marks in a string": edited('char a[] = "\\" // @";'),
    "quote as a character": edited('char a = \'"\', b[] = "// @";'),
    "raw string": edited('char a[] = R"x(" // @\n")x";'),
    "blank line in a raw string": (files('char a[] = R"(\n)";'), files('char a[] = R"(\n\n)";')),
    "definition in a raw string": edited('char a[] = R"(\n#define A @\n)";'),
    "inline assembly": edited('__asm__(".byte 4 /* */ + @ // */");'),
    "comment that swallows a line": (files("// a\nint a;"), files("// a \\ \nint a;")),
    "spliced end of a comment": edited("/* *\\\n/ int a = @; /* */"),
    "blank line that ends a macro": (files("#define A \\\nint a;"), files("#define A \\\n\nint a;")),
    "bare carriage return": edited("// a\rint a = @;"),
    "mark in a message": edited("#warning /*\nint a = @;\n// */"),
    "mark in a file's name": edited("#if __has_include(<a//b>) || @ == 1\nint a;\n#endif"),
    "incbin": edited('__asm__(".inc" "bin \\"k/edited.h\\""); // @'),
    "incbin in assembly": edited("// @", **{"data.S": '.INCBIN "k/edited.h"\n'}),
    "embed": edited('// @\n#ifndef ONCE\n#define ONCE\nchar a[] = {\n#embed "edited.h"\n};\n#endif'),
    "macro in a pragma": edited(f"#define COUNT @\n{PRAGMA}"),
    "assembly": (files("", **{"a.S": ".byte 1\n"}), files("", **{"a.S": ".byte 2\n"})),
    "digit separator": tuple(
        files("", **{"kernel.cpp": f"int a = 1'0; char b[] = \"' // {digit}\";"}) for digit in "12"
    ),
}


@pytest.mark.parametrize("name", REAL_EDITS)
def test_what_may_reach_the_machine_code_counts(builder, name):
    old, new = map(recipe_of, REAL_EDITS[name])
    assert digest_without_comments(old.kernel) != digest_without_comments(new.kernel)
    assert not builder.preprocesses_alike(old, new, Target.X86_64)


def test_a_line_that_the_manifest_asks_for_counts():
    old, new = (recipe_of(each, 'defines = { AT = "__LINE__" }') for each in moved_down("int a = AT;"))
    assert digest_without_comments(old.kernel) != digest_without_comments(new.kernel)


class CountingBuilder(Builder):
    compiled = 0

    def _compile_kernel(self, *arguments):
        self.compiled += 1
        return super()._compile_kernel(*arguments)


def test_a_harmless_edit_is_checked_without_a_second_compilation(builder, device):
    counting = CountingBuilder(builder.toolchain, builder.cache)
    header = "#define UNUSED 1\n#if LIMBS > 1\nint a = 1;\n#endif\nint in_this_test_alone;\n"
    base = suite_of(files(header))
    for after in f"// New.\n{header}", header.replace("1", "2"):
        sides = Sides(base, suite_of(files(after)), base)
        report = compare([Workbench(device("host"), counting)], sides, Selection())
        assert {(row.verdict, bool(row.build)) for row in report.results} == {("identical", True)}
    assert counting.compiled == 1


def test_an_error_names_the_line_where_it_is_now(builder):
    old, new = map(recipe_of, moved_down("int a = ;"))
    for recipe, line in (old, 1), (new, 2):
        with pytest.raises(BuildError, match=f"edited.h:{line}:"):
            builder.kernel(recipe, recipe.contract, Target.X86_64, {new: old}.get)


def test_a_finding_names_the_line_where_it_is_now(workbench, lifter):
    crashes = source(body="*(volatile limb_t *)64;")
    for text, line in (crashes, 4), (f"// New.\n{crashes}", 5):
        bench, recipe = workbench(), recipe_of({"kernel.c": text})
        bench.check([recipe], will_time=lambda _: False)
        assert f"k/kernel.c:{line}" in bench[recipe].check.reason


def test_comments_count_where_warnings_are_errors(builder, tmp_path):
    strict = Builder(builder.toolchain, Cache(tmp_path), warnings_are_errors=True)
    recipes = [recipe_of(files(header)) for header in ("/* */", "/* /* */")]
    assert len({strict.inputs_digest(each, each.contract, Target.X86_64) for each in recipes}) == 2
