"""The scale benchmark writes rows by hand, so a change of schema could leave it behind. Nothing is timed here."""

import pytest

from benchmarks.scale.clocks import cpu_seconds
from benchmarks.scale.filling import Size
from benchmarks.scale.ingesting import HEAVIEST_COMMIT, ingest
from benchmarks.scale.reading import time_visits
from benchmarks.scale.service import filled_service


@pytest.mark.lengthy
def test_it_fills_reads_and_ingests(tmp_path):
    with filled_service(tmp_path, Size(devices=1, commits=50)) as service:
        assert service.value("select count(*) from dash.results") == 5000
        assert service.value("select count(*) from dash.points where ns_low < ns_per_op") == 5000
        assert service.value("select count(series_id) from dash.rankings") == 100
        assert service.value("select count(*) from main_builds") == 50
        assert service.value("select count(*) from dash.results join dash.checks using (device_id, build)") == 5000
        assert (
            service.value("select count(*) from dash.submissions where finished_at is not null and outcome is null")
            == 0
        )
        timings = time_visits([service], rounds=1, clock=cpu_seconds)
        assert {"Page /", "API /rankings", "Grafana History: Commits", "Grafana Rule: Device hot"} < timings.keys()
        ingest(service, [*HEAVIEST_COMMIT, []])
        added = "select verdict, count(ns_per_op) from dash.points where position >= 50 group by 1 order by 1"
        assert service.database.execute(added).fetchall() == [("identical", 100), ("same", 100)]
