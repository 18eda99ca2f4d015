"""A device for the real engine, on which a kernel does and costs whatever its source says.

No compiler runs, and times are exact. tests/e2e has the real ones.
"""

import json
import math
import posixpath
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby
from threading import Lock

from montfleet_agent.build.builder import Builder
from montfleet_agent.build.linked import Linked
from montfleet_agent.build.toolchain import BuildError
from montfleet_agent.cache import Cache
from montfleet_agent.devices.device import Device, DeviceUnavailable
from montfleet_agent.harness.protocol import Answer, Crash, Fault, Kind
from montfleet_agent.measure.operands import chain_end
from montfleet_core.protocol.devices import DeviceInfo
from montfleet_core.suite.kernels import SOURCE_FILE
from montfleet_core.suite.layout import Layout

STATUSES = {"ok", "wrong", "crashes", "failed"}
OCCASIONS = {"mul", "sqr", "chain", "batch", "pair", "ranking"}
STEPS_PER_NS = 2**24  # Costs are rounded to these, so that a time does not depend on the length of its slice.
USUAL_INFO = {
    "name": "host",
    "kind": "host",
    "target": "x86_64",
    "features": [],
    "toolchain": "zig",
    "sandboxed": True,
    "environment": {"compiler": "1"},
}


def source(cost=100, status="ok", **more):
    """A kernel's source. It may also be the last line of real C, as a comment, or of a file that is included last.

    cost:      nanoseconds per call, or a table of them by the device's model
    status:    ok, wrong, crashes, or failed for one that does not compile
    wrong_on:  the one field on which it is wrong
    flaky:     it passes the gate and the soak, but is wrong when timed while the device's `flaky_fails` is set
    comment:   changes the source alone. Any other key changes the machine code too
    """
    assert status in STATUSES
    return json.dumps({"cost": cost, "status": status} | more)


def put_kernel(repo, name="k", manifest="", *, fields=("bn254-fr",), limb_bits=64, **behaviour):
    """With `fields=None` it offers every field."""
    offer = f"fields = {json.dumps(fields)}\n" if fields else ""
    repo.write(f"kernels/{name}/kernel.toml", f"limb_bits = {limb_bits}\n{offer}{manifest}")
    repo.write(f"kernels/{name}/kernel.c", source(**behaviour))


@dataclass(frozen=True)
class FakeToolchain:
    family: str
    version: str

    @property
    def for_harness(self):
        return self


def _last_line(files, path):
    line = files[path].splitlines()[-1]
    if not line.startswith(b"#include"):
        return line
    return _last_line(files, posixpath.normpath(posixpath.join(path, "..", line.split(b'"')[1].decode())))


class FakeBuilder(Builder):
    """An image is JSON that holds what real machine code would depend on, and nothing else."""

    def _sources_digest(self, kernel):
        return kernel.sources.digest  # What it does may be written in a comment.

    def preprocesses_alike(self, one, other, target):
        return False

    def _compile_kernel(self, recipe, contract, target):
        path, layout, settings = f"{recipe.kernel.name}/{SOURCE_FILE}", contract.layout, recipe.variant.settings
        behaviour = json.loads(_last_line(recipe.kernel.sources.files, path).removeprefix(b"//"))
        behaviour.pop("comment", None)
        if behaviour["status"] == "failed":
            error = f"{path}:1:1: error: expected an expression"
            raise BuildError(f"does not compile: {error}", error, is_repeatable=True)
        if behaviour.get("wrong_on") == recipe.field.name:
            behaviour["status"] = "wrong"
        image = {
            "behaviour": behaviour,
            "layout": [layout.modulus, layout.limb_bits, layout.limbs, *[True] * layout.is_plain],
            "output_limit": contract.output_limit,
            "options": [settings.square, settings.batch, settings.lanes, settings.defines, *recipe.further_ops],
            "compiler": [self.toolchain.family, self.toolchain.version, target],
        }
        return Linked(json.dumps(image, sort_keys=True).encode())


class FakeDevice(Device):
    def __init__(self, cache_folder, model="", **info):
        self.info, self.model = DeviceInfo(**USUAL_INFO | info), model
        self.pace = 1.0  # Scales every time.
        self.bias = 1.0  # Scales the head's time in a pair, as bad luck would.
        self.noise = 0.0  # A pair's interval reaches this far each way: 0.02 is 2%. Its estimate stays exact.
        self.flaky_fails = False  # True, or a set of OCCASIONS that must all hold.
        self.plans_left = math.inf  # After these it is unavailable.
        self._cache, self._counting = Cache(cache_folder), Lock()

    @property
    def own_builder(self):
        return FakeBuilder(FakeToolchain(self.info.toolchain, self.info.environment["compiler"]), self._cache)

    @property
    def cache_folder(self):
        return self._cache.folder

    def wipe_cache(self):
        """Forgets every build and check, as a reinstalled agent would."""
        shutil.rmtree(self._cache.folder)
        self._cache = Cache(self._cache.folder)

    def run(self, plan):
        with self._counting:  # Gates run on several threads.
            if self.plans_left <= 0:
                raise DeviceUnavailable(f"{self.info.name} was unplugged")
            self.plans_left -= 1
        images, purpose, calls = [json.loads(image) for image in plan.images], _purpose(plan), defaultdict(int)
        for launch in plan.launches:
            for piece in launch.slices:
                calls[piece.block] += piece.calls
        blocks = [
            self._after(images[image], block, calls[index], purpose) if index in calls else block
            for index, (image, block) in enumerate(plan.blocks)
        ]
        return Answer(blocks, list(self._durations(plan, images, purpose)))

    def _after(self, image, block, calls, purpose):
        behaviour, layout = image["behaviour"], _layout(*image["layout"])
        if behaviour["status"] == "crashes":
            raise Crash("crashes: segmentation fault", "The process ended with: segmentation fault")
        block = _computed(layout, block, calls)
        is_wrong = behaviour["status"] == "wrong" or (behaviour.get("flaky") and self._is_bad_moment(block, purpose))
        return _spoilt(layout, block) if is_wrong else block

    def _is_bad_moment(self, block, purpose):
        if not (purpose and self.flaky_fails):
            return False
        wanted = set() if self.flaky_fails is True else self.flaky_fails
        assert wanted <= OCCASIONS
        return wanted <= {purpose, block.op, block.kind.name.lower()}

    def _durations(self, plan, images, purpose):
        costs = [self._cost(image["behaviour"]["cost"]) for image in images]
        for draw, (_, launches) in enumerate(groupby(plan.launches, _addresses)):
            # Two draws without noise hold the median, and the rest fall on each side by turns.
            luck = self.bias * (1 + (draw >= 2) * (-1) ** draw * self.noise) if purpose == "pair" else 1
            call_ns = [_rounded(costs[image] * (luck if image else 1)) for image, _ in plan.blocks]
            for launch in launches:
                yield [piece.calls * call_ns[piece.block] for piece in launch.slices]

    def _cost(self, stated):
        return self.pace * (stated[self.model] if isinstance(stated, dict) else stated)


def _purpose(plan):
    """None for a gate, a soak or a sizing. Only a pair launches more than once from the same addresses."""
    if len(plan.launches) < 2:
        return None
    return "pair" if _addresses(plan.launches[0]) == _addresses(plan.launches[1]) else "ranking"


def _addresses(launch):
    return [placement.address for placement in launch.placements]


def _rounded(ns):
    return round(ns * STEPS_PER_NS) / STEPS_PER_NS


def _computed(layout, block, calls):
    if block.kind is Kind.BATCH:  # It comes with its answers, and only tells of a fault.
        return block
    if block.kind is Kind.CHAIN:
        x, y = _chain_ends(layout, block.op, block.x, block.y, calls)
        return replace(block, x=x, y=y)
    return replace(block, z=_results(layout, block.op, block.x, block.y if block.op.definition.widths.y else block.x))


def _spoilt(layout, block):
    """With its first result off by one."""

    def off_by_one(column):
        [first] = _values(layout, column[: layout.value_bytes])
        return layout.encode([(first + 1) % layout.modulus]) + column[layout.value_bytes :]

    if block.kind is Kind.CHAIN:
        return replace(block, x=off_by_one(block.x))
    return replace(block, z=off_by_one(block.z), fault=Fault.WRONG_RESULT if block.kind is Kind.BATCH else Fault.NONE)


_layout = lru_cache(Layout)  # Each one works out an inverse.


def _values(layout, column):
    return map(layout.join, layout.decode(column))


@lru_cache(maxsize=96)  # Every gate on a field asks the same few questions, of about 1 MiB each.
def _results(layout, op, x, y):
    wide, answer = layout.for_arguments_of(op), layout.product if op.is_product else partial(layout.result, op)
    return wide.encode(map(answer, _values(wide, x), _values(wide, y)))


def _chain_ends(layout, op, x, y, calls):
    wide = layout.for_arguments_of(op)
    starts = zip(_values(wide, x), _values(wide, y), strict=True)
    ends = [chain_end(layout, op, *start, calls) for start in starts]
    return tuple(map(wide.encode, zip(*ends, strict=True)))
