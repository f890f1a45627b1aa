"""A study's page under a reader's hands: its search, its best, a phone and paper. Each page is opened once."""

import itertools
import shlex

import pytest

import coop
from coop.cli.options import assignments
from coop.studies.sampling.plan import make_plan
from coop.studies.tuning.candidate import Candidate
from coop.studies.tuning.ranges import Range
from coop.views.pages.sweep import sweep_page
from coop.views.pages.tuning import tuning_page
from tests.views.pages.browsers import ON_PAPER, SETTLED, chromium, opened

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
BOXES = "(all) => all.filter((one) => one.textContent).map((one) => one.getBoundingClientRect().toJSON())"
POINTS = [  # a verdict, a growth rate, and whether it is on target and feasible
    ("stable", -0.2857, True, True),
    ("stable", -0.2993, False, True),
    ("stable", -2.9, True, False),
    ("unstable", 0.29, False, None),
    ("stable", -0.284, True, True),
    ("stable", -29.0, True, False),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def sweep_on_a_phone(browser, tmp_path_factory):
    keys = {"object.mass": [10, 20, 30], "controller.type": ["qp", "adaptive"]}
    table = coop.Sweep(coop.load_scenario("paper_carry"), make_plan(keys, None, 0))
    for i, (verdict, rate, on_target, feasible) in enumerate(POINTS):
        row = {"verdict": verdict, "growth_rate": rate, "on_target": on_target, "feasible": feasible}
        table.enter(i, dict.fromkeys(table.metrics, 1234.0) | row | {"status": "completed"})
    path = tmp_path_factory.mktemp("sweep") / "report.html"
    path.write_text(sweep_page(table, None)[1], encoding="utf-8")
    with opened(browser, path, **PHONE) as page:
        yield page


@pytest.fixture(scope="module")
def tuning(browser, tmp_path_factory):
    """The best is the fifth candidate, and others lie under its star."""
    tried = [(5.0, 0.9), (2.0, 0.8), (7.05, 0.201), (6.95, 0.202), (7.0, 0.2), (7.01, 0.2005), (40.0, 0.5)]
    candidates = [Candidate((kp,), {"controller.kp": kp}, rms, 0.0, None, True, 0.0, None, False) for kp, rms in tried]
    given = coop.load_scenario("paper_carry", {"controller.kp": 5.0, "duration": 1.0})
    found = coop.Tuning(given, "rms_error", [Range("controller.kp", 2.0, 40.0, log=True)], {}, 0, candidates=candidates)
    path = tmp_path_factory.mktemp("tuning") / "report.html"
    path.write_text(tuning_page(found, None)[1], encoding="utf-8")
    with opened(browser, path) as page:
        yield page


def test_the_search_finds_verdicts_and_numbers(sweep_on_a_phone):
    page = sweep_on_a_phone
    queries = {
        "feasible": [1, 2, 5],
        "not feasible": [3, 6],
        "infeasible": [3, 6],
        "off target": [2, 4],
        "feasible on target": [1, 5],
        "not stable": [4],
        "-0.29": [1, 2],
        "−2.9e-1 adaptive": [2],
        "0.29": [4],
        "-2": [3],
        "": [1, 2, 3, 4, 5, 6],
    }
    for query, rows in queries.items():
        page.fill("#find", query)
        assert list(map(int, page.locator("#points td:first-child").all_text_contents())) == rows, query


def test_a_tap_on_a_map_opens_its_details_and_does_not_scroll(sweep_on_a_phone):
    page = sweep_on_a_phone
    page.locator("#chart-stability_map").evaluate("(figure) => figure.scrollIntoView()")
    page.evaluate(SETTLED)
    box = page.locator("#chart-stability_map .nsewdrag").bounding_box()
    before = page.evaluate("scrollY")
    for across, mass in ((0.15, 10), (0.85, 30)):
        page.touchscreen.tap(box["x"] + across * box["width"], box["y"] + 0.25 * box["height"])
        page.wait_for_function(f"document.getElementById('command').textContent.includes('object.mass={mass}')")
        page.evaluate(SETTLED)
        assert f"object.mass={mass}" in page.text_content("#command") and page.is_visible("#tip")
        details = page.locator("#point").bounding_box()
        assert page.evaluate("scrollY") == before
        assert box["y"] + box["height"] < details["y"] < PHONE["viewport"]["height"] - 100
    page.tap("#close-point")
    assert not page.is_visible("#point") and not page.is_visible("#tip")


def test_paper_has_every_plot_and_every_column(sweep_on_a_phone):
    page = sweep_on_a_phone
    headers = page.locator("#points th").all_text_contents()
    printed = page.evaluate(ON_PAPER)
    assert printed["blank"] == printed["cut"] == []
    assert len(headers) > 25 and list(dict.fromkeys(printed["headers"])) == headers
    assert page.locator("table").count() == 1 and page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_star_picks_the_best_and_the_headline_runs_it(tuning):
    tuning.locator("#points tbody tr").first.click()
    assert tuning.inner_text("#point-title") == "Candidate 1 of 7"
    star = tuning.locator("#chart-tuning_candidates .scatterlayer .trace").nth(1).locator(".point")
    star.scroll_into_view_if_needed()
    tuning.evaluate(SETTLED)
    star.hover(force=True)
    tuning.wait_for_selector("#tip")
    star.click(force=True)
    tuning.wait_for_function("plots.picked !== 0")
    assert tuning.inner_text("#point-title") == "Candidate 5 of 7, the best"
    for command in ("#verdict pre", "#command"):
        words = shlex.split(tuning.text_content(command))
        assert words[:3] == ["coop", "run", "paper_carry"] and len(words) == 7
        assert assignments(words[4::2]) == {"duration": 1.0, "controller.kp": 7.0}


def test_a_gains_axis_has_its_symbol_and_ticks_that_stay_apart(tuning):
    figure = tuning.locator("#chart-tuning_candidates")
    assert "gain Kp" in [text.replace("\u200b", "") for text in figure.locator(".annotation-text").all_text_contents()]
    for width in (1200, 320):
        tuning.set_viewport_size({"width": width, "height": 800})
        figure.scroll_into_view_if_needed()
        tuning.evaluate(SETTLED)
        boxes = figure.locator(".xtick text").evaluate_all(BOXES)
        assert len(boxes) >= 3
        assert all(one["right"] + 3 < following["left"] for one, following in itertools.pairwise(boxes))
