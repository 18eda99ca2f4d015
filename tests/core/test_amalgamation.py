"""Joining C files must not change what the preprocessor makes of them."""

import subprocess

import pytest

from montfleet_agent.recommend.export.amalgamation import CannotJoin, amalgamate, comment

ONCE = "#pragma once\nonce\n"
GUARDED = "/* Licence */\n#ifndef G\n#define G\nguarded\n#endif  // G"
TREES = {
    "headers met twice": {
        "main.c": '#include "once.h"\n#include "lib/g.h"\n# include <once.h>\n#include "g.h"\nmain',
        "once.h": ONCE,
        "lib/g.h": GUARDED,
    },
    "met first in a branch that may not be taken": {
        "main.c": '#if A\n#include "outer.h"\n#elif B\n#include "once.h"\n#endif\nmain\n#include "outer.h"\n',
        "outer.h": '#pragma once\n#include "once.h"\n#include "g.h"\nouter\n',
        "once.h": ONCE,
        "lib/g.h": GUARDED,
    },
    "a template, and a guard that covers only part": {
        "main.c": '#define X 1\n#include "t.h"\n#undef X\n#define X 2\n#include "t.h"\n',
        "t.h": "#ifndef T\n#define T\nfirst\n#endif\nX",
    },
    "a guard with an else": {
        "main.c": '#include "t.h"\n#include "t.h"\n',
        "t.h": "#ifndef T\n#define T\nfirst\n#else\nagain\n#endif\n",
    },
    "a cycle": {
        "main.c": '#include "a.h"\n',
        "a.h": '#pragma once\n#include "b.h"\na\n',
        "b.h": '#if !defined(B_H)\n#define B_H\n#include "a.h"\nb\n#endif\n',
    },
    "comments and strings": {
        "main.c": '/*\n#include "once.h"\n*/ "/*" \'"\' before\n#include "once.h" /* a\nb */\nafter // "\n',
        "once.h": ONCE,
    },
    "the nearest file": {
        "main.c": '#include "lib/a.h"\n',
        "lib/a.h": '#include "b.h"',
        "lib/b.h": "near",
        "b.h": "far",
    },
    "Windows files": {"main.c": '\ufeff#include "w.h"\r\n#include "w.h"\r\n', "w.h": "\ufeff#pragma once\r\nw\r\n"},
}


def joined(tree, defines=None):
    return amalgamate({path: text.encode() for path, text in tree.items()}, ["main.c"], [".", "lib"], defines or {})


def tokens(path, *flags):
    command = ["gcc", "-E", "-P", "-Wall", "-Werror", "-trigraphs", *flags, path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
def test_gcc_reads_the_one_file_as_it_read_the_many(tree, tmp_path):
    for path, text in {**tree, "alone/joined.c": joined(tree)}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    for macro in "-DA", "-DB", "-DNEITHER":
        assert tokens(tmp_path / "alone/joined.c", macro) == tokens(tmp_path / "main.c", macro, "-I.", "-Ilib")


def test_a_header_appears_once_with_its_comments_and_the_systems_stay_included():
    text = joined({"main.c": '#include <stdint.h>\n#include "g.h"\n#if A\n#include "g.h"\n#endif', "g.h": GUARDED})
    assert (text.count(GUARDED), text.count("#include")) == (1, 1)


def test_a_file_named_through_a_macro_is_found_only_if_the_manifest_defines_it():
    tree = {"main.c": "#include WHICH\n", "once.h": ONCE}
    assert "\nonce\n" in joined(tree, {"WHICH": '"once.h"'})
    with pytest.raises(CannotJoin, match="through the macro WHICH"):
        joined(tree)


def test_a_file_that_includes_itself_for_ever_is_refused():
    with pytest.raises(CannotJoin, match="include guard"):
        joined({"main.c": '#include "main.c"\n'})


@pytest.mark.parametrize("text", ["a\nleak", "a\rleak", "*/ leak /*", "a\\", "a\\ ", "a??/", "a??\\", "a\u202eb"])
def test_no_text_leaves_its_comment_or_swallows_the_next_line(text, tmp_path):
    (tmp_path / "main.c").write_text(f"{comment(text)}\nkept\n")
    assert tokens(tmp_path / "main.c") == ["kept"]
