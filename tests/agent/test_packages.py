"""Kernels that Cargo or Go builds. `make examples` has those with real dependencies."""

import zipfile

import pytest

from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.build import rust
from montfleet_agent.build.packages.go import package as go_package
from montfleet_agent.build.packages.go.fetching import fetch_modules
from montfleet_agent.build.packages.go.tool import find_go
from montfleet_agent.build.toolchain import BuildError, Toolchain
from montfleet_agent.engine.workbench import Workbench
from montfleet_agent.sandbox import Sandbox
from montfleet_agent.trouble import MachineTrouble
from montfleet_core.judging.evidence import Evidence
from montfleet_core.judging.outcome import Cases, Run, conclude
from montfleet_core.judging.verdicts import Verdict, judge
from montfleet_core.suite.cases import Case, Task
from montfleet_core.targets import Target
from tests.conftest import missing
from tests.support.packages import CRATE, GO_PACKAGE, edited, suite_of

KEY = "k", "default", "bn254-fr"
# The files, one that a comment goes in, and one that is only included.
FORMS = {
    "cargo": (CRATE, "../field/src/lib.rs", "../field/src/mu.txt"),
    "go": (GO_PACKAGE, "../field/field.go", "../field/shared/mu.h"),
}
NEW_GO_DEPENDENCY = {
    "../field/go.mod": GO_PACKAGE["../field/go.mod"] + "require example.org/new v1.0.0",
    "../field/new.go": 'package field\nimport _ "example.org/new"',
}


@pytest.fixture(autouse=True)
def toolchains(device):
    if device("host").info.target is not Target.X86_64 or rust.lacks(Target.X86_64) or not find_go():
        missing("this needs cargo and go, on x86-64")


@pytest.fixture
def checked(device, builder):
    def check(files):
        workbench, recipe = Workbench(device("host"), builder), suite_of(files).recipes[KEY]
        with workbench.analysis_put_off():
            workbench.check([recipe], lambda _: False)
        return workbench[recipe].check

    return check


def built(builder, files):
    recipe = suite_of(files).recipes[KEY]
    return builder.kernel(recipe, recipe.contract, Target.X86_64)


def build_hash(builder, files):
    return built(builder, files).hash


@pytest.mark.parametrize("form", FORMS)
def test_a_comment_changes_nothing_and_an_included_file_does(form, checked, builder):
    files, source, included = FORMS[form]
    sound = checked(files)
    assert sound.status == "ok", (sound.reason, sound.log)
    assert build_hash(builder, files | {source: "// One.\n// Two.\n" + files[source], "../notes": ""}) == sound.build
    assert checked(edited(files, included, "0xc", "0xd")).status == "wrong"


@pytest.mark.parametrize("form", FORMS)
def test_a_listing_has_the_packages_own_code(form, builder):
    recipe = suite_of(FORMS[form][0]).recipes[KEY]
    assert "  mulq " in listing_of(builder.kernel(recipe, recipe.contract, Target.X86_64), Target.X86_64)


@pytest.mark.parametrize(
    "files", [edited(CRATE, "../Cargo.toml", "1.0.0", "1.1.0"), edited(GO_PACKAGE, "../field/go.mod", "1.22", "1.23")]
)
def test_a_new_version_in_the_borrowed_manifest_needs_no_edit_to_the_kernel(files, builder):
    assert "mont_mul" in built(builder, files).entry_points


def test_the_constructor_of_rusts_library_does_not_stop_analysis_and_a_crates_own_is_kept(builder):
    assert not built(builder, CRATE).why_not_followed
    own = """extern "C" fn start() {}\n#[used]\n#[link_section = ".init_array"]\nstatic S: extern "C" fn() = start;\n"""
    assert "constructors" in built(builder, CRATE | {"k/src/lib.rs": own + CRATE["k/src/lib.rs"]}).why_not_followed


def test_with_no_sandbox_the_machine_code_is_the_same(builder, tmp_path):
    unsandboxed = builder.with_toolchain(Toolchain(Sandbox(None)))
    assert build_hash(unsandboxed, CRATE | {"../notes": "Not in the cache."}) == build_hash(builder, CRATE)


def test_a_build_script_runs_with_no_network_no_secret_and_nothing_to_change(checked, builder, tmp_path, monkeypatch):
    if not builder.toolchain.sandbox.isolates:
        missing("this needs bubblewrap")
    monkeypatch.setenv("MONTFLEET_TOKEN", "secret")
    (tmp_path / "secret").write_text("secret")
    script = f"""fn main() {{
        assert!(std::net::UdpSocket::bind("127.0.0.1:0").is_err());
        assert!(std::env::var("MONTFLEET_TOKEN").is_err());
        assert!(std::fs::read("{tmp_path}/secret").is_err());
        assert!(std::fs::write("/left-behind", "").is_err());
        std::fs::write("src/lib.rs", "#[no_mangle] extern fn mont_mul() {{ panic!(\\"{{}}\\", 1) }}").unwrap();
    }}"""
    check = checked(CRATE | {"k/build.rs": script})
    assert check.reason.startswith("crashes"), check.log
    assert "A panic is a crash" in check.log


def locked(**entry):
    entry = {"name": "a", "version": "1.0.0", "source": "sparse+http://localhost:1/", "checksum": "0" * 64} | entry
    lines = "".join(f"{key} = '{value}'\n" for key, value in entry.items())
    return CRATE | {"k/Cargo.lock": f"[[package]]\n{lines}"}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (locked(), "only crates.io"),
        (locked(source="git+file:///home/agent#0"), "only crates.io"),
        (locked(name='a", path = "/'), "package.0.name"),
        (locked(version="../../1"), "package.0.version"),
        (CRATE | {"k/Cargo.lock": "<<<<<<<"}, "not valid TOML"),
        (edited(CRATE, "k/Cargo.toml", "../../field", "../../other"), "suite.toml"),
        (edited(CRATE, "../field/Cargo.toml", "features", "dependencies.new = '1'\nfeatures"), "cargo update"),
        (GO_PACKAGE | NEW_GO_DEPENDENCY, "go mod tidy"),
        (GO_PACKAGE | {"k/go.sum": "-x v1.0.0 h1:a="}, "go.sum:1"),
        (GO_PACKAGE | {"k/go.sum": "a.org/../../b v1.0.0 h1:a="}, "go.sum:1"),
        (edited(GO_PACKAGE, "k/k.go", "field.Mul", "field.Typo"), "undefined: field.Typo"),
        (edited(GO_PACKAGE, "k/k.go", "MontMul", "montMul"), "no func MontMul"),
        (edited(GO_PACKAGE, "k/k.go", "x, y *", "x, y, w *"), "must take 3 arguments"),
    ],
)
def test_a_bad_package_fails_with_its_cause(files, said, checked):
    check = checked(files)
    assert check.status == "failed"
    assert said in check.reason
    assert "telemetry" not in (check.log or "")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({path: text for path, text in CRATE.items() if path != "k/Cargo.lock"}, "cargo generate-lockfile"),
        (CRATE | {"k/go.mod": ""}, "keep one"),
        (edited(CRATE, "k/kernel.toml", "features", "sources"), "are for C"),
        (CRATE | {"k/kernel.c": ""}, "features: they are for"),
    ],
)
def test_a_folder_that_mixes_forms_is_refused(files, said):
    assert said in suite_of(files).problems["k"]


def test_a_package_does_not_see_other_kernels():
    others = {"c/kernel.toml": "limb_bits = 64", "c/kernel.c": "", "suite.toml": "", "common/table": ""}
    seen = suite_of(CRATE | others).kernels["k"].sources.files
    assert set(seen) == set(CRATE) - {"k/kernel.toml"} | {"common/table"}


def test_an_agent_that_lacks_the_toolchain_says_so(checked, monkeypatch):
    too_new = [
        checked(edited(CRATE, "k/Cargo.toml", "edition", 'rust-version = "1.999", edition')),
        checked(edited(GO_PACKAGE, "k/go.mod", "go 1.22", "go 1.999")),
    ]
    assert [(check.status, "too old" in check.reason) for check in too_new] == [("skipped", True)] * 2
    monkeypatch.setattr(rust, "find_rustc", lambda: None)
    monkeypatch.setattr(go_package, "find_go", lambda: None)
    absent = [checked(files | {"../notes": "Never built."}) for files in (CRATE, GO_PACKAGE)]
    assert [check.reason for check in absent] == ["the agent has no rustc", "the agent has no go"]
    assert {check.status for check in absent} == {"skipped"}


def test_a_head_cannot_pass_by_asking_for_a_newer_toolchain(checked):
    base, head = checked(GO_PACKAGE), checked(edited(GO_PACKAGE, "k/go.mod", "go 1.22", "go 1.999"))
    judgement = judge(Evidence(case=Case.of(KEY, Task()), base=base, head=head))
    judged = [Cases(Verdict.IDENTICAL), Cases(judgement.verdict, not_compared=judgement.not_compared, kernel="k")]
    assert conclude(judged, Run()).outcome == "incomplete"


def test_modules_come_from_the_operators_proxy_alone(tmp_path, monkeypatch):
    (served := tmp_path / "proxy/example.org/!a/@v").mkdir(parents=True)
    (served / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (served / "v1.0.0.mod").write_text("module example.org/A\n")
    with zipfile.ZipFile(served / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.org/A@v1.0.0/a.go", "package a")
    sums = "example.org/A v1.0.0 h1:a=\r\nexample.org/A v1.0.0/go.mod h1:a=\r\nexample.org/tests v1.0.0 h1:a=\r\n"

    def fetch(version, proxy):
        monkeypatch.setenv("GOPROXY", proxy)
        go_mod = f"require example.org/A {version}"
        return fetch_modules(find_go(), go_mod, sums.replace("v1.0.0", version), tmp_path / "store")

    assert tmp_path / "store/example.org/!a@v1.0.0" in fetch("v1.0.0", f"file://{tmp_path}/proxy")
    assert (tmp_path / "store/example.org/!a@v1.0.0/a.go").exists()
    fetch("v1.0.0", "off")
    with pytest.raises(BuildError, match="cannot fetch its modules"):
        fetch("v1.0.1", f"file://{tmp_path}/proxy")
    (served / "v1.0.2.info").mkdir()
    with pytest.raises(MachineTrouble, match="cannot fetch its modules"):
        fetch("v1.0.2", f"file://{tmp_path}/proxy")
