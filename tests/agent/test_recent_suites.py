from unittest.mock import patch

from montfleet_agent.service import suites
from tests.support.fake_device import put_kernel


def test_a_suite_is_downloaded_again_only_once_it_has_had_to_make_room(service, repo, monkeypatch):
    [agent] = service.agents
    put_kernel(repo, cost=90)
    service.post("/submissions", ref=repo.commit())
    job, recent = agent.claim(), suites.RecentSuites(agent.server)
    monkeypatch.setattr(suites, "MAX_SUITES", 1)

    with patch.object(agent.server, "bundle", wraps=agent.server.bundle) as download:
        read = [recent.read(job, digest) for digest in (job.head, job.head, job.base, job.head)]

    assert [suite.bundle.digest for suite in read] == [job.head, job.head, job.base, job.head]
    assert [call.args[1] for call in download.call_args_list] == [job.head, job.base, job.head]
    assert set(read[0].recipes.values()).isdisjoint(read[1].recipes.values())
