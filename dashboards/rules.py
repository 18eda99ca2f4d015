"""Alert rules for the fleet's health. The service alone tells of regressions, so that nobody hears twice."""

from dataclasses import dataclass
from typing import Any

from dashboards import SOURCE_UID
from dashboards.source import Sql


@dataclass(frozen=True)
class Rule:
    """Its query gives one text column, which names the subject, and one number."""

    uid: str
    title: str
    summary: str
    sql: str
    above: float
    lasting: str = "5m"

    def provisioning(self) -> dict[str, Any]:
        threshold = {"type": "threshold", "expression": "A", "conditions": [{"evaluator": self._evaluator}]}
        return {
            "uid": f"montfleet-{self.uid}",
            "title": self.title,
            "condition": "B",
            "for": self.lasting,
            "noDataState": "OK",
            "execErrState": "Error",
            "labels": {"service": "montfleet", "page": "$MONTFLEET_PUBLIC_URL/fleet"},
            "annotations": {"summary": self.summary},
            "data": [
                _step("A", SOURCE_UID, 600, Sql(" ".join(self.sql.split())).model),
                _step("B", "__expr__", 0, {"refId": "B", **threshold}),
            ],
        }

    @property
    def _evaluator(self) -> dict[str, Any]:
        return {"type": "gt", "params": [self.above]}


def _step(name: str, source: str, seconds: int, model: object) -> dict[str, Any]:
    return {"refId": name, "datasourceUid": source, "relativeTimeRange": {"from": seconds, "to": 0}, "model": model}


def _recent_median(column: str) -> str:
    return f"""
        SELECT name AS device, value FROM dash.devices d, LATERAL (
            SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY {column}) AS value FROM dash.readings
            WHERE device_id = d.id AND taken_at > now() - interval '30 minutes'
        ) recent
        WHERE duty <> 'retired' AND value IS NOT NULL
    """


RULES = [
    Rule(
        "device-offline",
        "Device offline",
        "{{ $labels.device }} is offline. If that is meant, drain it, retire it or make it optional.",
        """
        SELECT name AS device, (NOT is_online)::int::float8 AS value
        FROM dash.devices WHERE duty = 'active' AND NOT is_optional
        """,
        above=0,
        lasting="10m",
    ),
    Rule(
        "queue-stalled",
        "Queue stalled",
        "A job has waited for {{ $labels.device }} for over 6 hours. At 24 it expires.",
        """
        SELECT name AS device, coalesce(extract(epoch FROM now() - oldest_queued_at) / 3600, 0)::float8 AS value
        FROM dash.devices WHERE duty <> 'retired' AND (is_online OR NOT is_optional)
        """,
        above=6,
    ),
    Rule(
        "jobs-failing",
        "Jobs failing",
        "The last three jobs on {{ $labels.device }} failed, through no fault of a kernel.",
        # With `=`, PostgreSQL would rather walk back through the jobs of every device.
        """
        SELECT name AS device, (
            SELECT count(*) FILTER (WHERE state = 'failed') FROM (
                SELECT state FROM dash.jobs WHERE device_id BETWEEN d.id AND d.id AND state IN ('done', 'failed')
                ORDER BY device_id DESC, id DESC LIMIT 3
            ) latest
        )::float8 AS value
        FROM dash.devices d WHERE duty = 'active'
        """,
        above=2,
    ),
    Rule(
        "device-hot",
        "Device hot",
        "{{ $labels.device }} runs above 80 degrees, and may be throttling.",
        _recent_median("temperature_c"),
        above=80,
    ),
    Rule(
        "device-noisy",
        "Device noisy",
        "Launches on {{ $labels.device }} scatter by over 10%, so its verdicts are slow or inconclusive.",
        _recent_median("noise"),
        above=0.1,
        lasting="15m",
    ),
    Rule(
        "fetch-failing",
        "Fetch failing",
        "The repository of {{ $labels.project }} cannot be fetched. `montfleet projects` says why.",
        "SELECT name AS project, fetch_is_failing::int::float8 AS value FROM dash.projects",
        above=0,
        lasting="15m",
    ),
]


def provisioning() -> dict[str, Any]:
    rules = [rule.provisioning() for rule in RULES]
    group = {"orgId": 1, "name": "Fleet health", "folder": "montfleet", "interval": "1m", "rules": rules}
    return {"apiVersion": 1, "groups": [group]}
