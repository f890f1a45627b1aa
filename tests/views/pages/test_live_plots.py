"""Reading, zooming, hiding and downloading, with a real mouse in Chromium and in Firefox."""

import csv
import io
import shlex
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import coop
from coop.cli.options import assignments
from coop.views.pages.run import report_html
from coop.views.pages.sweep import write_sweep_report
from tests.support import CASES
from tests.views.pages import browsers

NAME = "=<b>$a$ &amp; %{y}<img src=x onerror=alert(1)>"
TIP = "() => [...document.querySelectorAll('#tip:not([hidden]) div')].map((row) => [...row.querySelectorAll('span')].map((part) => part.textContent))"  # noqa: E501
RANGES = "(id) => Object.entries(document.querySelector(`${id} .js-plotly-plot`).layout).filter(([key]) => key.startsWith('xaxis')).map(([, axis]) => axis.range)"  # noqa: E501
CLOCK = "() => document.getElementById('clock').value"
SIZE = "(selector) => ((box) => [box.width, box.height])(document.querySelector(selector).getBoundingClientRect())"
COUNT = "(selector) => document.querySelectorAll(selector).length"


def panel(chart, number=""):
    return f"#chart-{chart} .draglayer .x{number}y{number} .nsewdrag"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def reader(request, tmp_path_factory):
    if request.param == "chromium":
        with browsers.chromium() as browser:
            yield browsers.ChromiumReader(browser)
    else:
        with browsers.firefox(tmp_path_factory.mktemp("downloads")) as firefox:
            yield firefox


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    push = {"force": [20.0, 0.0, 0.0], "start": 0.5, "end": 1.25}
    changes = {"duration": 2.0, "robots[1].name": NAME, "plant.pushes": [push], "controller.kp": 5, "controller.kd": 5}
    result, path = coop.simulate(coop.load_scenario("paper_carry", changes)), tmp_path_factory.mktemp("run") / "r.html"
    path.write_text(report_html(result), encoding="utf-8")
    return result, path


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    scenario = coop.load_scenario("paper_carry", {"duration": 1.0, "reference.offset[0]": 0.01})
    table = coop.sweep(scenario, {"controller.kp": [2, 4, 6], "controller.kd": [-2.5, 2.5]}, jobs=1, out=folder)
    write_sweep_report(table, folder)
    return table, folder / "report.html"


def test_a_runs_plots_are_read_zoomed_and_hidden(reader, run):
    result, path = run
    with reader.open(path) as page:
        printed = page.js(browsers.ON_PAPER)
        assert printed["blank"] == printed["cut"] == []

        page.point(panel("torques", 2), 0.4)
        (when,), (heading,), *rows = page.js(TIP)
        t = float(when.split()[2])
        assert (heading, t) == ("joint_2 (N·m)", pytest.approx(0.8, abs=0.03))
        torques = result.tau[round(t / 0.01), [4, 10]]
        assert {name: float(value) for name, value in rows} == pytest.approx(dict(zip(("right", NAME), torques)), 1e-5)

        page.drag(panel("error"), 0.25, 0.5)
        page.place(panel("wrenches"))
        assert np.allclose(page.js(RANGES, "#chart-wrenches"), [[0.5, 1.0]] * 3, atol=0.02)
        page.click(panel("wrenches"), 0.6)
        assert float(page.js(CLOCK)) == pytest.approx(0.8, abs=0.03)
        cursor, middle = (page.place(*at)[0] for at in (["#chart-wrenches .cursor"], [panel("wrenches"), 0.6]))
        assert cursor == pytest.approx(middle, abs=4)
        page.click("#chart-wrenches .reset")
        page.place(panel("error"))
        assert page.js(RANGES, "#chart-error") == [[0, 2]] * 2

        page.click("#chart-torques .legend button")
        page.point(panel("wrenches", 2))
        assert [row[0] for row in page.js(TIP)[2:]] == [NAME]
        assert page.js(COUNT, "#chart-wrenches .scatterlayer .trace") == 3
        page.click("#chart-wrenches .legend button")
        assert page.js(COUNT, "#chart-wrenches .scatterlayer .trace") == 6
        assert "grasp force y, grasp moment x, grasp moment z." in page.text("#chart-wrenches .zeros")
        page.click("#chart-wrenches .zeros button")
        assert page.js(COUNT, "#chart-wrenches .scatterlayer .trace") == 12

        usual = page.js(SIZE, panel("error"))
        page.click("#chart-error .enlarge")
        assert (np.array(page.js(SIZE, panel("error"))) > 1.8 * np.array(usual)).all()
        assert "a push on the object begins" in page.text("#chart-error .event-key")
        page.click(panel("error"), 0.75)
        assert float(page.js(CLOCK)) == pytest.approx(1.5, abs=0.02)
        page.click("#chart-error .enlarge")
        assert page.js(SIZE, panel("error")) == usual

        page.click("#timeline li:last-child button")
        assert page.text("#timeline li:last-child").endswith("the push on the object ends")
        assert page.js(CLOCK) == "1.25"
        assert page.js(COUNT, "b, img") == 0


def test_a_figure_and_its_data_are_downloaded(reader, run):
    result, path = run
    with reader.open(path) as page:
        kinds = enumerate(("png", "svg", "csv"), 3)
        png, svg, data = (page.download(f"#chart-wrenches .tools :nth-child({i})", f"wrenches.{k}") for i, k in kinds)
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).reshape(-1, 3)
    assert (pixels == (0x00, 0x72, 0xB2)).all(axis=1).sum() > 500
    texts = set(map(str.strip, ElementTree.fromstring(svg).itertext()))
    assert {NAME[:39] + "…", "grasp force z (N)", "2", "2: at 1.250 s, the push on the object ends"} <= texts
    header, *rows = csv.reader(io.StringIO(data.decode()))
    table = dict(zip(header, np.array(rows, float).T, strict=True))
    assert np.array_equal(table["time (s)"], result.t)
    assert table[f"grasp force x (N): {NAME}"] == pytest.approx(result.wrench[:, 1, 0], rel=1e-6)
    assert "grasp force y (N): right" in table  # which is zero, and not drawn


def test_a_sweeps_cell_gives_its_values_and_a_command_that_repeats_it(reader, sweep):
    table, path = sweep
    with reader.open(path) as page:
        page.point(panel("stability_map"), 5 / 6, 0.75)
        tip = dict(page.js(TIP)[1:])
        assert (tip["controller.kp"], tip["controller.kd"], tip["verdict"]) == ("6", "-2.5", "unstable")
        page.click(panel("stability_map"), 5 / 6, 0.75)
        words, values = shlex.split(page.text("#command")), page.text("#values").splitlines()

        page.choose("#metric", "Peak base force")
        page.point(panel("metric"), 1 / 6, 0.25)
        assert float(dict(page.js(TIP)[1:])["peak base force (N)"]) == pytest.approx(table["peak_base_force"][1], 1e-3)

        page.choose("#find", "stable")
        found = list(csv.DictReader(io.StringIO(page.download("#save-points", "points.csv").decode())))
        assert [(row["controller.kp"], row["controller.kd"]) for row in found] == [(kp, "2.5") for kp in "246"]
    assert words[:3] == ["coop", "run", "paper_carry"] and set(words[3::2]) == {"--set"}
    again, shown = coop.simulate(coop.load_scenario(words[2], assignments(words[4::2]))), dict(zip(*[iter(values)] * 2))
    assert again.summary.verdict == shown["verdict"] == "unstable"
    assert again.summary.max_error == pytest.approx(float(shown["max error (m)"]), 1e-3)


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    """The law's belief of one base is drawn too, so the order of the command's options matters."""
    folder = tmp_path_factory.mktemp("draws")
    vary = {"object.mass": "6:12", "robots[*].base.mass": "200:400", "controller.model.robots.robot_1.base_mass": "1:9"}
    table = coop.sweep(CASES / "short_move.toml", vary, random=2, jobs=1, out=folder)
    table["growth_rate"][:] = -2.5
    table["growth_rate_estimated"][:] = [True, False]
    write_sweep_report(table, folder)
    return table, folder


def test_a_draws_command_repeats_it_and_an_estimated_rate_is_marked(reader, draws):
    table, folder = draws
    with reader.open(folder / "report.html") as page:
        rows = page.text("#points tbody").splitlines()
        assert ["-2.5 (estimate)" in row for row in rows] == [True, False]
        page.js("() => plots.onPick(1)")
        words = shlex.split(page.text("#command"))
    again = coop.simulate(coop.load_scenario(folder / words[2], assignments(words[4::2]))).summary
    assert again.max_error == table["max_error"][1]
