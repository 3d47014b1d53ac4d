"""The committed JSON: that it is the builder's, and that it keeps the rules of Grafana's dashboard-linter."""

import itertools
import re

import pytest

from tests.dashboards.grafana import BOARDS, ROOT, panels

each_board = pytest.mark.parametrize("board", BOARDS)
DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
LIFETIME_TOTALS = {"Now", "All agents", "Lifetime cost (estimate)", "Agents read", "Tokens with no price"}
# These speak of the panel or of Prometheus, and so hold whatever the hosts do.
ABOUT_NO_HOST = {"–", "No data", "No projection", "No alert is firing"}


def variables(board):
    return {each["name"]: each for each in BOARDS[board]["templating"]["list"]}


def expressions(board):
    return [(title, target["expr"]) for title, panel in panels(board).items() for target in panel["targets"]]


def charts(board):
    """Each chart over time, as its title, the panel, and its options for every series."""
    over_time = {title: panel for title, panel in panels(board).items() if panel["type"] == "timeseries"}
    return [(title, panel, panel["fieldConfig"]["defaults"]) for title, panel in over_time.items()]


def selectors(expression):
    """Each metric that is named, with its matchers, if any."""
    plain = expression.replace("${agent:regex}", "$agent")
    return re.findall(r"\b(up\b|ALERTS\w*|(?:panewatch|process)_\w+)(?:\{(.*?)\})?", plain)


# The SDK urges its second schema, which older Grafanas cannot read, and does so from the moment it is imported.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_json_is_what_the_builder_makes():
    from dashboards import JSON_FOLDER, render

    committed = {file.name: file.read_text() for file in JSON_FOLDER.glob("*.json")}
    built = render()
    stale = [name for name in {*committed, *built} if committed.get(name) != built.get(name)]
    assert not stale, "run `make dashboards`"


def test_the_uids_are_stable():
    assert {name: board["uid"] for name, board in BOARDS.items()} == {
        name: f"panewatch-{name}" for name in ("agent", "efficiency", "fleet", "supervisor", "usage")
    }


@each_board
def test_it_cannot_be_edited_in_place(board):
    assert BOARDS[board]["editable"] is False


@each_board
def test_its_variables(board):
    source, *others = (each for name, each in variables(board).items() if name != "step")
    assert (source["name"], source["type"], source["query"]) == ("datasource", "datasource", "prometheus")
    assert source["label"] == "Data source"
    assert [each["name"] for each in others] == ["job", "instance", *["agent"] * (board != "supervisor")]
    for each in others:
        assert (each["type"], each["datasource"], each["label"]) == ("query", DATA_SOURCE, each["name"].capitalize())
        assert each["refresh"] == 2, "its values must be read again when the time range changes"
    for each in others[:2]:
        assert (each["multi"], each["includeAll"], each["allValue"]) == (True, True, ".+")


@each_board
def test_each_panel_is_described_and_uses_the_chosen_data_source(board):
    for panel in panels(board).values():
        assert panel["title"] and panel["description"] and panel["targets"]
        assert all(each["datasource"] == DATA_SOURCE for each in [panel, *panel["targets"]])


@each_board
def test_grafana_knows_every_unit(board, grafana):
    assert not grafana("knowsUnit", "dollars")
    for title, panel in panels(board).items():
        config = panel["fieldConfig"]
        overrides = [each for override in config["overrides"] for each in override["properties"]]
        for unit in {config["defaults"]["unit"], *(each["value"] for each in overrides if each["id"] == "unit")}:
            assert grafana("knowsUnit", unit), (title, unit)


@each_board
def test_every_selector_follows_the_variables(board):
    for title, expression in expressions(board):
        assert selectors(expression), title
        for metric, matchers in selectors(expression):
            about_a_whole_job = metric.startswith("ALERTS") and 'instance=""' in matchers
            assert 'job=~"$job"' in matchers, (title, metric)
            assert 'instance=~"$instance"' in matchers or about_a_whole_job, (title, metric)
            assert ("$agent" in matchers) or not metric.startswith("panewatch_agent_"), (title, metric)


def test_usage_has_a_panel_for_each_metric_of_usage_and_of_the_index_and_names_no_other():
    about_usage = r"panewatch_(?:usage|history_index)_\w+"
    served = re.findall(rf"(?m)^\| `({about_usage})`", (ROOT / "docs/reference/metrics.md").read_text())
    drawn = {metric for _, expression in expressions("usage") for metric in re.findall(about_usage, expression)}
    assert drawn == set(served) and len(drawn) > 10


@each_board
def test_rates_use_the_rate_interval(board):
    for title, expression in expressions(board):
        assert expression.count("rate(") == len(re.findall(r"rate\([^\[]+\[\$__rate_interval\]\)", expression)), title


@each_board
def test_events_are_counted_in_bars_and_a_rate_is_only_of_seconds(board):
    for title, panel, options in charts(board):
        expression = " ".join(target["expr"] for target in panel["targets"])
        if "_total" in expression:
            assert panel["interval"] == ("1d" if " by day" in title else "1m"), title
            assert options["custom"].get("drawStyle") == "bars" or title in ("CPU", "Time per run"), title
            assert "rate(" not in expression or title in ("CPU", "Time per run"), title


@each_board
def test_a_series_at_zero_draws_nothing_over_a_stack(board):
    for title, _, options in charts(board):
        custom = options["custom"]
        assert custom["stacking"]["mode"] == "none" or (custom["lineWidth"], custom["showPoints"]) == (0, "never"), (
            title
        )


@each_board
def test_no_colour_is_given_to_more_than_one_series(board):
    """A pattern would match the same series on two hosts, and so would one colour for the whole chart."""
    for title, panel, options in charts(board):
        assert options["color"]["mode"] == "palette-classic", title
        colours = [
            (override["matcher"]["id"], each["value"]["fixedColor"])
            for override in panel["fieldConfig"]["overrides"]
            for each in override["properties"]
            if each["id"] == "color"
        ]
        assert {matcher for matcher, _ in colours} <= {"byName"} and len(set(colours)) == len(colours), title


@each_board
def test_an_empty_panel_says_only_what_is_true_when_no_host_reports(board):
    """It may say that no errors were recorded, but not that there were none."""
    for title, panel in panels(board).items():
        said = panel["fieldConfig"]["defaults"].get("noValue", "")
        assert re.search(r"record|report", said) or said in ABOUT_NO_HOST, (title, said)


@each_board
def test_a_counter_is_shown_raw_only_as_a_lifetime_total(board):
    counter = r"\w+_total\{.*?\}(?!`)"
    for title, expression in expressions(board):
        rest = re.sub(rf"(rate|increase)\({counter}", "", expression)
        is_a_sum_of_steps = rest.count("sum_over_time(") and " offset $step" in rest
        assert not re.search(counter, rest) or is_a_sum_of_steps or title in LIFETIME_TOTALS, title


@each_board
def test_no_query_needs_a_recording_rule(board):
    for title, expression in expressions(board):
        assert not re.search(r"\w:panewatch", expression), title


@each_board
def test_money_is_always_called_an_estimate(board):
    for title, expression in expressions(board):
        assert "cost_dollars" not in expression or "(estimate)" in title


@each_board
def test_the_panels_fill_the_grid_without_overlap(board):
    everything = BOARDS[board]["panels"]
    assert (
        len({panel["id"] for panel in everything}) == len({panel["title"] for panel in everything}) == len(everything)
    )
    squares = [
        square
        for place in (panel["gridPos"] for panel in everything)
        for square in itertools.product(
            range(place["y"], place["y"] + place["h"]), range(place["x"], place["x"] + place["w"])
        )
    ]
    assert sorted(squares) == list(itertools.product(range(len(squares) // 24), range(24)))
