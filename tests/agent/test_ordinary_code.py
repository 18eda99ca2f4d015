"""Code as people write it: with the standard headers, division, and C++."""

import pytest

from montfleet_core.suite.outline import Outline
from tests.support.small_kernels import gated, recipe_of, source, suite_of

HEADERS = "assert", "errno", "inttypes", "limits", "math", "stdbool", "stdio", "stdlib", "string"
DIVIDES = """
#ifdef __SIZEOF_INT128__
typedef unsigned __int128 wide;
typedef __int128 signed_wide;
#else
typedef uint64_t wide;
typedef int64_t signed_wide;
#endif

// Of any length, with runs of ones and zeros.
static wide spread(uint32_t seed) {
  wide value = 0;
  for (unsigned i = 0; i < sizeof value / 2; i++) {
    seed = seed * 1664525 + 1013904223;
    value = value << 16 | (seed >> 31 ? seed >> 14 & 0xffff : seed >> 30 ? 0xffff : 0);
  }
  return value >> (seed >> 8) % (CHAR_BIT * sizeof value);
}

__attribute__((noinline)) static wide rest(wide a, wide b) { return a % b; }
__attribute__((noinline)) static signed_wide signed_rest(signed_wide a, signed_wide b) { return a % b; }

static void check_division(wide a, wide b) {
  if (!b) return;
  assert(a / b * b + rest(a, b) == a && rest(a, b) < b);
  const signed_wide c = a >> 1, d = b >> 1 | 1;
  if (-c / d != -(signed_wide)((wide)c / (wide)d) || c / -d != -c / d || signed_rest(-c, d) != -(c % d)) {
    fprintf(stderr, "%" PRIu64 "\\n", (uint64_t)c);
    abort();
  }
}
"""
CPP = """
#include <array>
#include <cstdint>
#include <stdexcept>

struct Check {
  virtual ~Check() = default;
  virtual bool holds(std::size_t index) const { return ones.at(index) == 1; }
  std::array<int, 2> ones{1, 1};
};
int one();
inline const int constructed = one();
Check check, *volatile checker = &check;
"""
CPP_BODY = 'if (!constructed || !checker->holds(*x & 1)) throw std::logic_error("not constructed");'


@pytest.mark.parametrize("name", ["host", "host-gcc", "node", "qemu-aarch64", "qemu-armv7"])
def test_ordinary_headers_compile_and_division_is_right(workbench, name):
    includes = "".join(f"#include <{header}.h>\n" for header in HEADERS)
    code = source(f"#undef NDEBUG\n{includes}{DIVIDES}", "check_division(spread(*x), spread(*y + 1));")
    check = gated(workbench(name), {"kernel.c": code})
    assert check.status == "ok", check.reason + check.log


def test_a_kernel_that_prints_crashes(workbench):
    assert gated(workbench(), {"kernel.c": source("#include <stdio.h>", 'puts("");')}).reason.startswith("crashes")


@pytest.mark.parametrize("name", ["host", "host-gcc", "node"])
def test_cpp_has_its_globals_constructed_and_so_is_not_proved_from_its_image(workbench, name):
    files = {"kernel.cpp": source(CPP, CPP_BODY), "../src/one.cc": "int one() { return 1; }"}
    recipe, bench = recipe_of(files, 'sources = "../src/one.cc"'), workbench(name)

    bench.check([recipe], will_time=lambda _: False)

    assert bench[recipe].check.status == "ok", bench[recipe].check
    [analysed] = bench.analyses.take_records()
    assert analysed.properties.proved is None
    assert "constructors" in analysed.properties.constant_time_reason


@pytest.mark.parametrize("name", ["host", "node"])
def test_cpp_with_no_constructor_is_analysed(workbench, builder, device, name):
    recipe = recipe_of({"kernel.cpp": source()})
    build = builder.kernel(recipe, recipe.contract, device(name).info.target)
    assert "mont_mul" in build.entry_points
    assert not build.why_not_followed


def test_a_compiler_with_no_cpp_skips(workbench, device, monkeypatch):
    monkeypatch.setattr(device("host-gcc").own_builder.toolchain, "has_cpp", False)
    check = gated(workbench("host-gcc"), {"kernel.cpp": source()})
    assert (check.status, check.reason) == ("skipped", "the agent's gcc has no C++ compiler or no C++ headers")


@pytest.mark.parametrize("name", ["mul.o", "libmul.a", "mul.wasm", "mul.asm", "mul.rs", "mul.zig", "folder"])
def test_a_source_that_cannot_be_compiled_is_named_and_its_suite_is_still_read(name):
    path = f"../src/{name}"
    suite = suite_of({"kernel.c": "", path + "/a.c" * (name == "folder"): "text"}, f'sources = "{path}"')
    assert not suite.problems
    assert path in Outline.of(suite).suite(suite.bundle).kernels["k"].unusable


def test_such_a_source_fails_the_build(workbench):
    check = gated(workbench(), {"kernel.c": source(), "mul.o": b"\0"}, 'sources = "mul.o"')
    assert check.status == "failed"
    assert check.reason.startswith("does not compile: sources: mul.o cannot be compiled")


@pytest.mark.parametrize(("code", "name"), [("", "a.hpp"), ("#include TABLE", "a.txt"), ('.incbin "a.o"', "a.o")])
def test_what_may_be_included_is_welcome_in_sources_and_stray_cpp_is_left_alone(code, name):
    kernel = recipe_of({"kernel.c": code, name: "1", "test.cpp": ""}, f'sources = "{name}"').kernel
    assert (kernel.unusable, kernel.units) == ("", [])
