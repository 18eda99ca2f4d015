import tomllib

import pytest
from typer.testing import CliRunner

from benchmarks.rig.repository import Repo
from montfleet_cli.main import app
from tests.support.real_kernels import SOUND


@pytest.fixture
def init(tmp_path, monkeypatch):
    def in_a_project(files, *options):
        repo = Repo(tmp_path / "project")
        for name, content in files.items():
            repo.write(name, content)
        monkeypatch.chdir(repo.path)
        ran = CliRunner().invoke(app, ["init", *options], catch_exceptions=False)
        return repo.path / "kernels", ran.stdout

    return in_a_project


def borrowed(suite):
    return tomllib.loads((suite / "suite.toml").read_text())["paths"]


FIELD_H = "#include <stdint.h>\nvoid field_mul(uint64_t z[4], const uint64_t x[4], const uint64_t y[4]);"
C_PROJECT = {
    "Makefile": "",
    "src/a.h": "",
    "src/field.h": FIELD_H,
    "src/field.c": SOUND.replace("mont_mul", "field_mul"),
}


def test_a_make_projects_skeleton_needs_one_line(init):
    suite, said = init(C_PROJECT)
    assert "a Make project" in said
    check = ["check", "--device", "host"]
    assert "call your multiplication here" in " ".join(CliRunner().invoke(app, check).output.split())
    source = suite / "first/kernel.c"
    source.write_text(source.read_text().replace("#error", "field_mul(z, x, y);  //"))
    assert CliRunner().invoke(app, check).exit_code == 0


def test_a_sample_can_be_asked_for(init):
    suite, _ = init(C_PROJECT, "--sample")
    assert (borrowed(suite), "#error" in (suite / "first/kernel.c").read_text()) == ([], False)


def test_a_header_library_gets_a_cpp_wrapper(init):
    suite, said = init({"CMakeLists.txt": "", "include/lib/fp.hpp": "", "include/lib/io.hpp": ""})
    assert ("a CMake project" in said, borrowed(suite)) == (True, ["../include"])
    assert '#include "lib/fp.hpp"' in (suite / "first/kernel.cpp").read_text()


def test_a_workspace_lends_the_field_crate_and_what_that_needs(init):
    workspace = '\ufeff[workspace]\r\n[workspace.dependencies]\r\nbits = { path = "util" }\r\n'
    crates = {"ec": "", "util": "", "my-ff": "[dependencies]\nbits.workspace = true\nrand = '1'"}
    files = {f"{name}/Cargo.toml": f"[package]\nname = '{name}'\n{rest}" for name, rest in crates.items()}
    suite, _ = init({"Cargo.toml": workspace, "Makefile": "", **files, **{f"{name}/src/lib.rs": "" for name in crates}})
    assert borrowed(suite) == [
        "../Cargo.toml",
        "../my-ff/Cargo.toml",
        "../my-ff/src",
        "../util/Cargo.toml",
        "../util/src",
    ]
    assert tomllib.loads((suite / "first/Cargo.toml").read_text())["dependencies"] == {"my-ff": {"path": "../../my-ff"}}
    assert "use my_ff::" in (suite / "first/src/lib.rs").read_text()


def test_a_crate_is_built_in_the_projects_own_profile(init):
    manifest = "[package]\nname = 'fr'\n[profile.release]\nlto = true\ndebug = 'full'\npackage.'*'.opt-level = 2"
    suite, _ = init({"Cargo.toml": manifest, "src/lib.rs": ""})
    assert tomllib.loads((suite / "first/Cargo.toml").read_text())["profile"] == tomllib.loads(manifest)["profile"]


def test_a_go_module_lends_the_field_package_and_what_that_imports(init):
    files = {"go.mod": "module example.org/zk/v2\n\ngo 1.23\n", "curve/a.go": "", "internal/cpu/a.go": ""}
    suite, _ = init(files | {"ecc/fr/a.go": 'import "example.org/zk/v2/internal/cpu"'})
    assert borrowed(suite) == ["../go.mod", "../ecc/fr", "../internal/cpu"]
    assert "require example.org/zk/v2 v2.0.0" in (suite / "first/go.mod").read_text()
    assert '"example.org/zk/v2/ecc/fr"' in (suite / "first/kernel.go").read_text()
