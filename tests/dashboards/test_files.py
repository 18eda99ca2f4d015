"""What can be checked of Grafana's files with no database."""

import json
import os
import re
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
import yaml
from grafana_foundation_sdk.models import units

from dashboards import FOLDER, RULES_FILE, SOURCE_TYPE, SOURCE_UID
from dashboards.generate import generated_files
from dashboards.macros import expand
from dashboards.panels import COLOURS
from dashboards.queries import Query, read_boards, read_rules
from montfleet_core.judging.outcome import Outcome
from montfleet_core.judging.verdicts import Verdict
from montfleet_server.access.grafana import CONNECTION_LIMIT, ROLE

BOARDS = read_boards()
each_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


def values_of(key, tree):
    """At any depth, with those of overrides."""
    if isinstance(tree, dict):
        if key in tree:
            yield tree[key]
        if tree.get("id") == key:
            yield tree["value"]
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from values_of(key, branch)


def variables_of(board):
    return [variable["name"] for variable in board["templating"]["list"]]


def test_the_committed_files_are_fresh():
    files = generated_files()
    assert {path: path.read_text() for path in files} == files, "run python -m dashboards"
    assert {path.stem for path in FOLDER.glob("json/*")} == {"regressions", "history", "ranking", "submission", "fleet"}


def test_the_data_source_is_the_one_that_queries_name():
    [source] = yaml.safe_load((FOLDER / "provisioning/datasources/montfleet.yaml").read_text())["datasources"]
    assert (source["type"], source["uid"], source["user"]) == (SOURCE_TYPE, SOURCE_UID, ROLE)
    assert source["jsonData"]["maxOpenConns"] < CONNECTION_LIMIT
    named = list(values_of("datasource", [BOARDS, read_rules()]))
    assert named == [{"type": SOURCE_TYPE, "uid": SOURCE_UID}] * max(len(named), 1)


def test_uids_are_valid_and_distinct():
    uids = [each["uid"] for each in (*BOARDS.values(), *read_rules())]
    assert len(set(uids)) == len(uids)
    assert all(re.fullmatch(r"[\w-]{8,40}", uid) for uid in uids)


def test_a_rule_tests_its_own_query_and_is_quiet_without_rows():
    for rule in read_rules():
        query, threshold = rule["data"]
        assert (threshold["model"]["expression"], rule["condition"]) == (query["refId"], threshold["refId"])
        assert query["relativeTimeRange"]["from"] > query["relativeTimeRange"]["to"]
        assert rule["noDataState"] == "OK"


@each_board
def test_panels_are_described_and_do_not_overlap(board):
    assert "id" not in board
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    assert all(panel["description"] for panel in board["panels"])
    boxes = values_of("gridPos", board)
    cells = [(b["x"] + x, b["y"] + y) for b in boxes for x in range(b["w"]) for y in range(b["h"])]
    assert len(set(cells)) == len(cells)
    assert max(cells)[0] == 23


@each_board
def test_units_and_target_keys_exist(board):
    known = {value for name, value in vars(units).items() if name[0].isupper()}
    assert set() < set(values_of("unit", board)) <= known
    for target in *values_of("target", board), *(each for targets in values_of("targets", board) for each in targets):
        assert target.keys() == {"refId", "datasource", "editorMode", "rawQuery", "format", "rawSql"}


@each_board
def test_a_cell_goes_into_a_link_with_no_unit(board):
    for panel in board["panels"]:
        overrides = panel["fieldConfig"]["overrides"]
        units_by_column = {each["matcher"]["options"]: unit for each in overrides for unit in values_of("unit", each)}
        for column in re.findall(r"__data\.fields\.([^}]+)", json.dumps(panel)):
            assert units_by_column[column] == "string"


def test_dashboards_and_rules_share_one_folder():
    """Rules can name it only by its title, and a provider with a uid would not find theirs."""
    [provider] = yaml.safe_load((FOLDER / "provisioning/dashboards/montfleet.yaml").read_text())["providers"]
    [group] = yaml.safe_load(RULES_FILE.read_text())["groups"]
    assert (provider["folder"], provider.get("folderUid")) == (group["folder"], None)


@each_board
def test_every_variable_is_declared_and_used(board):
    mentioned = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(board)))
    assert mentioned == set(variables_of(board))


@each_board
def test_links_to_dashboards_name_their_variables(board):
    by_uid = {each["uid"]: each for each in BOARDS.values()}
    for url in values_of("url", board):
        if target := re.fullmatch(r"/d/([\w-]+)\?(.*)", url):
            names = {part.partition("=")[0] for part in target[2].split("&")}
            assert names <= {f"var-{name}" for name in variables_of(by_uid[target[1]])}
        else:
            assert url.startswith("${service:raw}/")
    [tags] = (link["tags"] for link in board["links"] if link["type"] == "dashboards")
    assert all(each["tags"] == tags for each in BOARDS.values())


def test_every_outcome_and_every_verdict_that_fails_a_run_has_a_colour():
    assert {*Outcome, *(verdict for verdict in Verdict if verdict.is_bad)} <= COLOURS.keys()


def test_macros_expand_as_grafana_documents():
    def expanded(sql):
        return expand(Query("q", sql, timedelta(hours=10)), datetime(2026, 1, 1, 12, tzinfo=UTC))

    assert expanded("$__timeFilter(c)") == "c BETWEEN '2026-01-01T02:00:00.000000Z' AND '2026-01-01T12:00:00.000000Z'"
    assert expanded("$__timeGroupAlias(c, $__interval)") == 'floor(extract(epoch from c)/180)*180 AS "time"'
    for fault in "$__timefilter(c)", "$__timeFilter(coalesce(a, b))", "$device", "${device:raw}":
        with pytest.raises(ValueError, match=r"^q: \$"):
            expanded(fault)


def validate(value, name):
    jsonschema.validate(value, json.loads(Path(os.environ["GRAFANA_SCHEMAS"], f"{name}.json").read_text()))


@pytest.mark.skipif("GRAFANA_SCHEMAS" not in os.environ, reason="set GRAFANA_SCHEMAS to a folder of Grafana's schemas")
@each_board
def test_the_json_fits_grafanas_schemas(board):
    """The schemas know no SQL annotations, and lack a few keys that the SDK always writes."""
    board = deepcopy(board)
    for marks in board["annotations"].get("list", ()):
        del marks["target"]
    for variable in board["templating"]["list"]:
        del variable["auto"], variable["auto_min"], variable["auto_count"]
    validate(board, "dashboard")
    for panel in board["panels"]:
        kind, config = panel["type"], panel["fieldConfig"]
        panel["options"].pop("footer", None)
        validate(panel["options"], f"{kind}.Options")
        custom = {"cellOptions": {"type": "auto"}} if kind == "table" else {}
        custom |= config["defaults"].get("custom", {})
        validate(custom, f"{kind}.FieldConfig")
        for override in config["overrides"]:
            changed = _overridden(config["defaults"] | {"custom": dict(custom)}, override["properties"])
            validate(changed["custom"], f"{kind}.FieldConfig")
            alone = {"type": kind, "fieldConfig": {"defaults": changed, "overrides": []}}
            validate({"schemaVersion": board["schemaVersion"], "panels": [alone]}, "dashboard")


def _overridden(config, properties):
    """The schemas let an override have any id, so it is applied, and the outcome is checked."""
    for each in properties:
        match each["id"].split("."):
            case ["custom", "hideFrom", place]:
                config["custom"]["hideFrom"] = {"legend": False, "tooltip": False, "viz": False, place: each["value"]}
            case ["custom", key]:
                config["custom"][key] = each["value"]
            case _:
                config[each["id"]] = each["value"]
    return config
