"""`[[generate]]`: a program makes some of a kernel's source."""

import pytest

from montfleet_core.suite.outline import Outline
from montfleet_core.targets import Target
from tests.conftest import missing
from tests.support.small_kernels import R_INVERSE, P, gated, recipe_of, source, suite_of

PERL = 'require "../tools/constants.pl"; print "#define P $ARGV[0]\\n#define INVERSE $inverse\\n";'
PIPED = 'open STDOUT, "| $^X ../tools/copy.pl";' + PERL + "close STDOUT;"  # As blst and OpenSSL do.
STEP = '[[generate]]\nrun = "perl ../tools/make.pl {modulus}"\noutput = "../made/constants.h"\n'
FILES = {
    "kernel.c": source('#include "made/constants.h"').replace(str(P), "P").replace(str(R_INVERSE), "INVERSE"),
    "../tools/make.pl": PIPED,
    "../tools/copy.pl": "print while <STDIN>;",
    "../tools/constants.pl": f"$inverse = {R_INVERSE};",
    "../made/constants.h": "#error a stale copy",
}


def step(run, output="kernel.c", more=""):
    return f"[[generate]]\nrun = '''{run}'''\noutput = '{output}'\n{more}\n"


def test_any_file_that_it_reads_counts_and_no_other(workbench):
    first = gated(workbench(), FILES, STEP)
    assert first.status == "ok", first
    assert gated(workbench(), FILES | {"../tools/constants.pl": "$inverse = 5;"}, STEP).status == "wrong"
    assert gated(workbench(), FILES | {"../tools/other.pl": ""}, STEP).build == first.build


def test_steps_follow_each_other_and_may_write_their_output_or_print_it(workbench):
    steps = step(
        "sh -c 'echo noise; cp template $TMPDIR/copy; sed s/NAME/mont_mul/ $TMPDIR/copy > first'", "first"
    ) + step("make -s")
    steps += step("false", "other.S", 'targets = "wasm32"')
    check = gated(workbench(), {"template": source(name="NAME"), "Makefile": "all: ; cat first"}, steps)
    assert check.status == "ok", check


@pytest.mark.parametrize("manifest", [step("no-such-program"), step("sh", more='needs = "no-such-program"')])
def test_a_missing_program_is_no_kernels_fault(workbench, manifest):
    check = gated(workbench(), {}, manifest)
    assert check.status == "skipped"
    assert "the agent has no no-such-program" in check.reason


@pytest.mark.parametrize(
    ("run", "cause"), [("perl -e 'die qq(no table\\n)'", "no table"), ("true", "true wrote nothing")]
)
def test_one_that_fails_says_why(workbench, run, cause):
    check = gated(workbench(), {}, step(run))
    assert (check.status, check.reason) == ("failed", f"does not generate kernel.c: {cause}")


def test_it_has_no_network_and_no_other_files(workbench, builder, tmp_path):
    if not builder.toolchain.sandbox.isolates:
        missing("bubblewrap does not work here")
    (tmp_path / "private").write_text("")
    script = f"""
        my @could;
        push @could, "socket" if socket(my $socket, 2, 1, 0);
        push @could, "read" if open(my $in, "<", "{tmp_path}/private");
        push @could, "write" if open(my $out, ">>", "probe.pl");
        die "could: @could.\\n";
    """
    assert gated(workbench(), {"probe.pl": script}, step("perl probe.pl")).reason.endswith("could: .")


def test_an_edit_to_a_step_or_none_to_another_kernel_is_seen_without_a_build(builder):
    def inputs(files, manifest):
        recipe = recipe_of(files, manifest)
        return builder.inputs_digest(recipe, recipe.contract, Target.X86_64)

    other = {"../other/kernel.toml": "limb_bits = 64", "../other/kernel.c": ""}
    assert inputs(FILES, STEP) == inputs(FILES | other, STEP) != inputs(FILES, STEP.replace("{modulus}", "7"))


def test_the_server_sees_the_same_kernel():
    suite = suite_of(FILES, STEP + step("true", "more.c"))
    outline = Outline.model_validate_json(Outline.of(suite).model_dump_json(exclude_unset=True))
    assert outline.suite(suite.bundle).kernels["k"].sources.digest == suite.kernels["k"].sources.digest


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (step("./make.pl"), "bare name of a system program"),
        (step("perl 'open"), "No closing quotation"),
        (step(" "), "run"),
        (step("true", "."), "output"),
        (step("true", "/etc/x"), "relative"),
    ],
)
def test_a_bad_step_is_named(manifest, cause):
    problem = suite_of({"kernel.c": ""}, manifest).problems["k"]
    assert "generate" in problem
    assert cause in problem
