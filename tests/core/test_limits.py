"""No file that a user writes takes long to read, and the same ones are refused on every machine."""

import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from benchmarks.hostile import inputs
from benchmarks.hostile.inputs import SUITES, bad_kernel, constants
from benchmarks.rig.repository import Repo
from benchmarks.rig.suites import tenfold
from montfleet_core import limits
from montfleet_core.errors import MAX_MESSAGE_LENGTH, UserError, unknown_name
from montfleet_core.limits import OverLimit, limited
from montfleet_core.suite import kernels
from montfleet_core.suite.borrowing import borrowed_paths
from montfleet_core.suite.budget import SUITE_WORK, Budget
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.git import Repository
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.locating import BUNDLED_SUITE
from montfleet_core.suite.outline import Outline, outline_json

TOO_MUCH = "too much work to read"


def bundle(files):
    return Bundle({path: text.encode() for path, text in files.items()})


def read(files):
    return Suite.read(bundle(files), "kernels")


def read_with(work, files, monkeypatch):
    monkeypatch.setattr(kernels, "Budget", partial(Budget, work))
    return Suite.read_in_this_process(bundle(files), "kernels")


@pytest.fixture(params=["one thread", "many"])
def guard(request):
    if request.param == "one thread":
        yield limited
    else:
        with ThreadPoolExecutor(1) as pool:
            yield lambda *arguments: pool.submit(limited, *arguments).result()


def test_work_is_done_in_another_process_and_stopped_at_either_limit(guard):
    assert guard("it", os.getpid) != os.getpid()
    with pytest.raises(OverLimit, match=r"^a power: could not be read within 0.05 s"):
        guard("a power", partial(pow, 7, 10**9), 0.05)  # It never returns to the interpreter.
    if os.uname().sysname == "Linux":
        with pytest.raises(OverLimit):
            guard("it", partial(bytearray, limits.MEMORY_BYTES + 2**26))
    with pytest.raises(UserError, match="not a usable name"):
        guard("it", partial(Bundle, {"/": b""}))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        guard("it", partial(divmod, 1, 0))


def test_waiting_for_a_busy_machine_does_not_count(guard):
    assert guard("it", partial(time.sleep, 0.3), 0.1) is None


def test_a_launcher_that_was_killed_is_replaced():
    answers = []

    def ask_twice():
        os.kill(launcher := limited("it", os.getppid), 9)
        os.waitid(os.P_PID, launcher, os.WEXITED | os.WNOWAIT)
        answers.append(limited("it", os.getppid) != launcher)

    (thread := threading.Thread(target=ask_twice)).start()
    thread.join()
    assert answers == [True]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Nested lists, compared", f"kernel.toml: constants.e: it takes {TOO_MUCH}"),
        ("240 inverses of 16,000 bits", f"kernel.toml: constants.a: it takes {TOO_MUCH}"),
        ("A key of 40,000 dotted parts", "kernel.toml: not valid TOML: a key has over 8 dotted parts"),
        ("200,000 unknown keys", TOO_MUCH),
        ("30,000 unknown keys", "k9: unknown key; and 29,990 more"),
        ("A number of 10 million digits", TOO_MUCH),
        ("A name of 300 characters", "at most 255 bytes"),
    ],
)
def test_a_hostile_manifest_costs_only_its_own_kernel(name, cause):
    suite = read(SUITES[name]())
    [(kernel, problem)] = suite.problems.items()
    assert list(suite.kernels) == ["k"]
    assert cause in problem
    assert len(kernel) < 100
    assert len(problem) < 300


@pytest.mark.parametrize("manifest", [inputs.FRACTIONS, inputs.TABLES, inputs.STEPS], ids=["sums", "tables", "steps"])
def test_every_kind_of_work_is_counted(manifest, monkeypatch):
    assert TOO_MUCH in read_with(SUITE_WORK // 20, bad_kernel(manifest), monkeypatch).problems["bad"]


def test_many_hostile_manifests_share_one_budget_and_starve_no_sound_kernel():
    sound = Bundle.from_folder(BUNDLED_SUITE)
    bombs = bundle({f"{name}{number}/kernel.toml": inputs.INVERSES for name in "az" for number in range(100)})
    suite = Suite.read(Bundle({**sound.files, **bombs.files}), "kernels")
    assert {f"{name}/kernel.toml" for name in suite.problems} == set(bombs.files)


def test_a_suite_ten_times_the_bundled_one_is_read():
    suite = Suite.read(tenfold(Bundle.from_folder(BUNDLED_SUITE)), "kernels")
    assert suite.problems == {}
    assert sum(recipe.is_usual for recipe in suite.recipes.values()) > 10_000


def test_variants_share_a_contract_only_if_they_promise_the_same():
    changes = [
        "limb_bits = 32",
        "limbs = 5",
        "nonresidue = 3",
        "form = 'plain'",
        "constants.A = 2",
        "requires.never = 'p < 0'",
        "input_bound = 2",
        "reduction = 'lazy'",
        "reduction = 'lazy'\nlazy.input_bound = 1",
        "reduction = 'lazy'\nlazy.output_bound = 3",
    ]
    tables = "".join(f"[variants.v{number}]\n{change}\n" for number, change in enumerate(["", *changes, "add = true"]))
    suite = read(bad_kernel(f"limb_bits = 64\n{tables}"))
    plain, *changed, alike = (each.contract for each in suite.kernels["bad"].recipes_on(suite.fields["bn254-fr"]))
    assert alike is plain
    assert len(set(map(repr, [plain, *changed]))) == 1 + len(changes)


def test_shared_tables_are_paid_for_by_each_build(monkeypatch):
    table = "fields = 'bn254-fr'\n" + constants(a="range(256)", T="[a for i in range(16)]")
    variants = "".join(f"[variants.v{number}]\n" for number in range(32))
    assert read_with(20_000_000, bad_kernel(table), monkeypatch).problems == {}
    assert TOO_MUCH in read_with(20_000_000, bad_kernel(table + variants), monkeypatch).problems["bad"]


def test_one_kernel_may_use_what_the_others_leave(monkeypatch):
    heavy = constants(**{f"c{number}": "[i * i + 1 for i in range(256)]" for number in range(8)})
    light = {f"light-{number}/kernel.toml": "limb_bits = 64" for number in range(10)}
    assert read_with(140_000_000, bad_kernel(heavy) | light, monkeypatch).problems == {}
    assert list(read_with(50_000_000, bad_kernel(heavy) | light, monkeypatch).problems) == ["bad"]


@pytest.mark.parametrize(
    "manifest",
    [
        f"limb_bits = 64\n# {'a.' * 40_000}\n" + "# A long story.\n" * 50_000,
        f'limb_bits = 64\ndescription = """\n{"a." * 5000} \\""" \'\n"""\n"variants".\'v1.2.3.4.5.6.7.8.9\'.lanes = 1',
        constants(a="max([1, 2], [1, 3])", b="min([[2], [1]])", f="sum", c="f(a) + 1 / (b[0] + a[1] - 3)"),
        constants(q="3**10000", r="2**16000+1", a="inverse(q, r) % 2"),
    ],
    ids=["comments", "strings", "lists", "inverse"],
)
def test_a_large_or_odd_manifest_that_is_quick_to_read_is_read(manifest):
    assert read(bad_kernel(manifest)).problems == {}


def test_includes_are_found_beside_ones_that_are_never_closed():
    source = "#include <" * 30_000 + '\n#include <a.h>\n# include "../b.h" // "c.h"'
    suite = read(bad_kernel(source=source) | dict.fromkeys(["a.h", "b.h", "c.h"], ""))
    assert set(suite.kernels["bad"].sources.files) == {"bad/kernel.c", "a.h", "b.h"}


def test_the_other_settings_are_guarded_too():
    assert "fields.toml: not valid TOML: a key has over" in read(SUITES["The same in fields.toml"]()).problem_with([])
    with pytest.raises(UserError, match=f"kernels/suite.toml: it takes {TOO_MUCH}"):
        borrowed_paths({"suite.toml": b"paths = [" + b"1," * 200_000 + b"]"}, "kernels")


@pytest.mark.parametrize("file", ["bad/" + "é" * 128, "bad/" + ("😀" * 60 + "/") * 13 + "h"], ids=["name", "path"])
def test_a_file_that_could_not_be_written_is_refused(file):
    assert " bytes" in read(bad_kernel() | {file: ""}).problems["bad"]


def test_messages_are_short_and_keep_their_place_and_cause():
    message = str(UserError(f"file: {'x' * 10**6}: the cause"))
    assert len(message) <= MAX_MESSAGE_LENGTH
    assert (message[:5], message[-9:]) == ("file:", "the cause")
    assert str(unknown_name("kernel", "z" * 10**6, [f"k{number}" for number in range(5000)])).endswith("4,900 more")
    assert read(bad_kernel('"\\u0000" = 1')).problems["bad"].isprintable()


def test_an_outline_says_all_that_reading_did():
    suite = Suite.from_folder(BUNDLED_SUITE)
    again = Outline.model_validate_json(outline_json(suite.bundle.pack(), str(BUNDLED_SUITE))).suite(suite.bundle)
    assert again.fields == suite.fields
    for name, kernel in suite.kernels.items():
        assert vars(again.kernels[name]) == vars(kernel) | {"_recipes": {}}


def test_a_bundle_that_unpacks_without_end_is_refused():
    with pytest.raises(UserError, match="too large"):
        Bundle.unpack(zlib.compress(b" " * 2**27 + b"{}", 1))


def test_a_commit_of_a_billion_files_is_refused(tmp_path):
    repository = Repository(Repo(tmp_path).path)
    entry = "100644 blob " + repository.run("hash-object", "-w", "--stdin").decode().strip()
    for names in *["abcdefghij"] * 9, ["kernels"]:
        tree = repository.run("mktree", stdin="".join(f"{entry}\t{name}\n" for name in names).encode()).decode().strip()
        entry = f"040000 tree {tree}"
    assert "at most" in repository.bundle_or_problem(tree, "kernels").problem


def test_any_commit_can_be_described(tmp_path):
    repository = Repository((repo := Repo(tmp_path)).path)
    person = f"{'n' * 5000} <a@b> {10**15} +0000"
    text = f"tree {repo.git('write-tree')}\nauthor {person}\ncommitter {person}\n\n{'s' * 10**6}\n"
    sha = repository.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode()).decode().strip()
    info = repository.describe(sha)
    assert (info.author[:3], info.subject[:3], info.committed_at.year) == ("nnn", "sss", 9999)
    assert len(info.author + info.subject) <= 2000
