"""The three kinds of panel, in one style."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from grafana_foundation_sdk.builders import barchart, table, timeseries
from grafana_foundation_sdk.builders.common import VizLegendOptions, VizTooltipOptions
from grafana_foundation_sdk.builders.dashboard import DashboardLink
from grafana_foundation_sdk.models import common, units
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue, ValueMap, ValueMappingResult

from dashboards.frame import board_link, cell, page_link
from dashboards.source import SOURCE, Sql

FULL_WIDTH, HALF_WIDTH = 24, 12
COLOURS = {
    **dict.fromkeys(["wrong", "critical", "offline"], "red"),
    **dict.fromkeys(["failed", "expired"], "purple"),
    **dict.fromkeys(["slower", "major"], "orange"),
    "weakened": "dark-orange",
    **dict.fromkeys(["inconclusive", "unanswered", "incomplete", "minor", "draining", "held"], "yellow"),
    **dict.fromkeys(["faster", "passed", "idle"], "green"),
    **dict.fromkeys(["added", "same", "busy", "running"], "blue"),
}

PanelT = TypeVar("PanelT", table.Panel, timeseries.Panel, barchart.Panel)


@dataclass(frozen=True)
class Style:
    """How some of a query's columns are shown. The keys are Grafana's names for field options."""

    columns: Sequence[str]
    options: Mapping[str, object]


def nanoseconds(*columns: str) -> Style:
    return Style(columns, {"unit": units.Nanoseconds, "decimals": 2})


def fraction(*columns: str) -> Style:
    return Style(columns, {"unit": units.PercentUnit, "decimals": 2})


def ago(*columns: str) -> Style:
    return Style(columns, {"unit": units.DateTimeFromNow})


def hidden(*columns: str) -> Style:
    """For the ids that links need."""
    return Style(columns, {"custom.hideFrom.viz": True})


def coloured(*columns: str) -> Style:
    """The word stays, so colour is never the only signal."""
    words = ValueMap({word: ValueMappingResult(color=colour) for word, colour in COLOURS.items()})
    plain = {"mode": "fixed", "fixedColor": "text"}
    return Style(columns, {"mappings": [words], "color": plain, "custom.cellOptions": {"type": "color-text"}})


def painted(colour: str, *columns: str) -> Style:
    return Style(columns, {"color": {"mode": "fixed", "fixedColor": colour}})


def linked(column: str, *links: DashboardLink) -> Style:
    shown = (link.build() for link in links)
    return Style([column], {"links": [{"title": x.title, "url": x.url, "targetBlank": x.target_blank} for x in shown]})


def opens_submission(column: str, number: str = "submission_id") -> Style:
    report = page_link("Report", f"/submissions/{cell(number)}")
    return linked(column, report, board_link("Head against base", "Submission", submission=cell(number)))


def opens_history(column: str) -> list[Style]:
    """The query must also give `project_id`, `device_id` and `series_id`."""
    ids = {"project": "project_id", "device": "device_id", "case": "series_id"}
    chart = board_link("History", "History", **{variable: cell(name) for variable, name in ids.items()})
    page = page_link("History in montfleet", f"/history/{cell('series_id')}")
    return [linked(column, chart, page), hidden(*ids.values())]


def _unformatted_in_links(styles: Sequence[Style]) -> Style:
    """A link gets a cell as it is shown, so in the panel's unit an id would become `12 ns`."""
    columns = re.findall(r"__data\.fields\.(\w+)", str([style.options.get("links") for style in styles]))
    return Style(sorted(set(columns)), {"unit": units.String})


def _filled(panel: PanelT, title: str, description: str, query: Sql, styles: Sequence[Style]) -> PanelT:
    panel.title(title).description(description).datasource(SOURCE).with_target(query).span(FULL_WIDTH).height(9)
    for style in *styles, _unformatted_in_links(styles):
        for column in style.columns:
            panel.override_by_name(column, [DynamicConfigValue(*option) for option in style.options.items()])
    return panel


def _legend() -> VizLegendOptions:
    return VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM)


def _tooltip() -> VizTooltipOptions:
    return VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI).sort(common.SortOrder.DESCENDING)


def listing(title: str, description: str, sql: str, *styles: Style) -> table.Panel:
    panel = _filled(table.Panel(), title, description, Sql(sql), styles)
    return panel.show_header(True).filterable(True).cell_height(common.TableCellHeight.SM)


def chart(title: str, description: str, query: Sql, unit: str, *styles: Style) -> timeseries.Panel:
    panel = _filled(timeseries.Panel(), title, description, query, styles)
    return panel.unit(unit).legend(_legend()).tooltip(_tooltip())


def bars(title: str, description: str, sql: str, label: str, unit: str, *styles: Style) -> barchart.Panel:
    panel = _filled(barchart.Panel(), title, description, Sql(sql), styles).x_field(label).unit(unit).min(0)
    return panel.orientation(common.VizOrientation.HORIZONTAL).legend(_legend()).tooltip(_tooltip())
