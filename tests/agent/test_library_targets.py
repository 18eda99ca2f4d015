"""What `make gate-libraries` cannot show on an x86-64 without AVX-512."""

from contextlib import contextmanager

import pytest
from iced_x86 import Decoder, Mnemonic

from montfleet_agent.engine.bench import check
from montfleet_agent.libraries import catalogue
from montfleet_agent.libraries.build_folder import BuildFolder
from montfleet_agent.libraries.catalogue import library_named
from montfleet_core.errors import UserError
from montfleet_core.suite.bundle import Bundle
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.kernels import Suite
from montfleet_core.suite.selection import Selection
from montfleet_core.targets import Target
from tests.conftest import missing

pytestmark = pytest.mark.lengthy  # They build outside libraries.


@contextmanager
def folder_for(library, builder):
    if library.obstacle:
        missing(f"{library.name}: {library.obstacle}")
    with BuildFolder.opened(builder.toolchain) as work:
        try:
            yield work
        except UserError as error:  # Such as no network.
            missing(error)


def suite_of(library, bundle):
    return Suite({library.kernel_name: library.kernel(bundle)}, BUILT_IN_FIELDS)


def test_an_arm_host_builds_gmp_for_itself_alone(builder, workbench, monkeypatch):
    gmp = library_named("gmp")
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "host_target", lambda: Target.AARCH64)
        with folder_for(gmp, builder) as work:
            suite = suite_of(gmp, gmp.build(work))
    assert not any(recipe.objects(Target.X86_64) for recipe in suite.recipes.values())
    rows = check(workbench("qemu-aarch64"), suite, Selection(variants=["6.3.0-redc"], fields=["bn254-fr"]))
    assert [row.status for row in rows] == ["ok"]


@pytest.mark.parametrize(
    ("name", "variant", "field"),
    [("gnark-crypto", "0.22.0-vector", "bn254-fr"), ("mcl", "3.08-vmul16", "bls12-381-fq")],
)
def test_vector_code_links_on_any_cpu(builder, name, variant, field):
    library = library_named(name)
    key = library.kernel_name, variant, field
    bare = suite_of(library, library.adapter).recipes[key]
    with folder_for(library, builder) as work:
        [made] = library.maker(work)(bare, Target.X86_64)
    files = {**library.adapter.files, f"{bare.objects_folder(Target.X86_64)}/0.o": made}
    recipe = suite_of(library, Bundle(files)).recipes[key]
    build = builder.kernel(recipe, recipe.contract, Target.X86_64)
    code = build.image[min(build.entry_points.values()) :]
    assert Mnemonic.VPMADD52LUQ in {instruction.mnemonic for instruction in Decoder(64, code)}
