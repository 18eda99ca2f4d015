from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models import units

from dashboards.frame import board, choices
from dashboards.panels import Style, ago, chart, coloured, fraction, listing, opens_submission
from dashboards.source import Sql, any_of

_DEVICES = "SELECT name AS __text, id AS __value FROM dash.devices WHERE duty <> 'retired' ORDER BY name"


def dashboard() -> Dashboard:
    devices = listing(
        "Devices",
        "Each device, with its queue and its latest reading.",
        f"""
        SELECT name AS "Device", state AS "State", kind AS "Kind", target AS "Target", queued_jobs AS "Queued",
               oldest_queued_at AS "Oldest queued", temperature_c AS "Temperature", noise AS "Noise",
               last_seen_at AS "Seen"
        FROM dash.devices WHERE id = {any_of("device")}
        ORDER BY state <> 'offline', name
        """,
        coloured("State"),
        Style(["Temperature"], {"unit": units.Celsius, "decimals": 0}),
        fraction("Noise"),
        ago("Oldest queued", "Seen"),
    )
    queue = listing(
        "Queue",
        "The first 200 unfinished jobs: those that are running, and then the most urgent.",
        f"""
        SELECT submission_id::text AS "Submission", ref AS "Ref", device AS "Device", purpose AS "Purpose",
               state AS "State", progress AS "Activity", faults AS "Faults", queued_at AS "Queued"
        FROM dash.jobs WHERE finished_at IS NULL AND device_id = {any_of("device")}
        ORDER BY state <> 'running', priority, id LIMIT 200
        """,
        opens_submission("Submission", "Submission"),
        coloured("State"),
        ago("Queued"),
    )
    return board(
        "Fleet",
        "The devices: their state, queue and health.",
        page="/fleet",
        variables=[choices("device", _DEVICES)],
        panels=[
            devices,
            queue,
            _readings("Noise", "How far launches typically lie from their median.", "noise", units.PercentUnit),
            _readings("Temperature", "Of the devices that have a sensor.", "temperature_c", units.Celsius),
            _readings("Clock", "A drop is a sign of throttling.", "frequency_mhz * 1e6", units.Hertz),
        ],
        since="now-24h",
    )


def _readings(title: str, description: str, value: str, unit: str) -> timeseries.Panel:
    sql = f"""
        SELECT $__timeGroupAlias(taken_at, $__interval), device AS metric, avg({value}) AS value
        FROM dash.readings
        WHERE device_id = {any_of("device")} AND $__timeFilter(taken_at) AND {value} IS NOT NULL
        GROUP BY 1, 2 ORDER BY 1
    """
    return chart(title, description, Sql(sql, "time_series"), unit).span_nulls(True).max_data_points(200).span(8)
