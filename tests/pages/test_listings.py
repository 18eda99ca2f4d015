"""From the real compiler to the server's table."""

from types import SimpleNamespace

from benchmarks.rig.repository import Repo
from montfleet_agent.analysis.analyser import listing_of
from montfleet_agent.service.client import Server
from montfleet_agent.service.listings import Listings
from montfleet_core.judging.checks import Check
from montfleet_core.judging.evidence import Evidence
from montfleet_core.protocol.jobs import Findings
from montfleet_core.protocol.listings import MAX_LISTING_LENGTH
from montfleet_core.reports.diffs import symbols_of
from montfleet_core.suite.cases import Case, Task
from montfleet_core.suite.kernels import Suite
from montfleet_core.targets import Target
from montfleet_server import serving

SOURCE = """
#include "kernel.h"
__attribute__((noinline)) static limb_t helper(limb_t x, limb_t y) { return x * y %s MODULUS[y & 3]; }
void mont_mul(limb_t z[LIMBS], const limb_t x[LIMBS], const limb_t y[LIMBS]) { z[0] = helper(x[0], y[0]); }
"""


def suite_with(folder, operator):
    repo = Repo(folder)
    repo.write("k/kernel.toml", 'limb_bits = 32\nfields = ["bn254-fr"]')
    repo.write("k/kernel.c", SOURCE % operator)
    suite = Suite.from_folder(folder)
    return suite, suite.recipes["k", "default", "bn254-fr"]


def test_a_build_by_gcc_is_listed(device, tmp_path):
    _, recipe = suite_with(tmp_path, "^")
    host = device("host-gcc")
    build = host.own_builder.kernel(recipe, recipe.contract, host.info.target)
    assert list(symbols_of(listing_of(build, host.info.target)))[:2] == ["mont_mul", "helper"]


def test_an_agent_sends_base_and_head_once(service, builder, tmp_path, monkeypatch):
    (base, old), (head, new) = suite_with(tmp_path / "base", "^"), suite_with(tmp_path / "head", "+")
    builds = [builder.kernel(each, each.contract, Target.X86_64).hash for each in (old, new)]
    outcomes = {side: Check(status="ok", build=build) for side, build in zip(("base", "head"), builds, strict=True)}
    findings = Findings(evidence=[Evidence(case=Case.of(new.key, Task()), **outcomes)])
    service.post("/submissions", ref="main")
    agent = service.agents[0]
    job = agent.claim()
    agent.report(job, findings)

    listener, sent = serving.listen("127.0.0.1", 0), []
    server = Server(f"http://127.0.0.1:{listener.getsockname()[1]}", agent.headers["Authorization"].split()[1])
    send = server.send_listing
    monkeypatch.setattr(server, "send_listing", lambda *what: (sent.append(what[1]), send(*what)))
    with serving.serving(service.app, listener):
        for _ in "the first start", "a restart":
            listings = Listings(server, builder)
            listings.note(job.job, SimpleNamespace(info=agent.device.info, own_builder=None), base, head, findings)
            while listings.are_pending:
                listings.send_one()
    assert sent == builds
    stored = dict(service.sql("select build, text from listings"))
    assert ["xorl" in stored[build] for build in builds] == [True, False]


def test_the_server_takes_only_plain_short_listings_of_an_agents_own_builds(service):
    [(build,)] = service.sql("select distinct build from results where kernel = 'k'")
    owner, stranger = service.agents[0], service.add_agent("other")

    def put(agent, text, name=build):
        return agent.call("PUT", f"/jobs/1/listings/{name}", json={"text": text}).status_code

    assert [put(stranger, "nop"), put(owner, "nop", "0" * 64)] == [404, 404]
    assert [put(owner, "\0"), put(owner, "x" * (MAX_LISTING_LENGTH + 1))] == [422, 422]
    assert [put(owner, "first"), put(owner, "second")] == [204, 204]
    assert service.sql("select text from listings") == [("first",)]
