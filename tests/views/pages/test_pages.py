"""The pages, in a real browser where there is one, and the live viewer."""

import contextlib
import dataclasses
import http.client
import json
import shlex
import signal
import subprocess
import sys
import tomllib
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest

import coop
from coop.studies.sampling.plan import make_plan
from coop.views.charts.chart import Chart, ChartAxis, Line, Subplot, Text
from coop.views.pages.comparison import write_comparison_report, write_monte_carlo_report
from coop.views.pages.page import Headline, Page, PageCell, PageTable
from coop.views.pages.run import report_html
from coop.views.pages.sweep import write_sweep_report
from coop.views.report import notebook_html
from tests.views.pages.browsers import SETTLED, chromium, opened
from tests.views.runs import run

MARKUP = "</script><img src=x onerror='document.title=1'><b>$x^$ &amp; {{ 7*7 }}"
NAME = "<img src=x onerror=alert(1)><!--<script>"

# Where meshcat's viewer has a node, in the world's axes, and whether the camera sees it.
WHERE = """name => {
  const node = viewer.scene_tree.find(name.split("/")).object;
  viewer.render();
  const point = node.getWorldPosition(new MeshCat.THREE.Vector3()), seen = point.clone().project(viewer.camera);
  return {
    position: viewer.scene.worldToLocal(point).toArray(),
    quaternion: node.quaternion.toArray(),
    seen: node.children.length > 0 && seen.toArray().every((x) => Math.abs(x) < 1),
  };
}"""
SLIDE = "(slider, t) => { slider.value = t; slider.dispatchEvent(new Event('input')); }"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def page_of(result, folder):
    (folder / "report.html").write_text(report_html(result), encoding="utf-8")
    return folder / "report.html"


def check_poses(page, result, sample):
    team = coop.Team(result.scenario)
    page.locator("#slider").evaluate(SLIDE, float(result.t[sample]))
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        tool = page.evaluate(WHERE, f"robots/{i}/tool")
        assert tool["position"] == pytest.approx(robot.tool_pose(result.q[sample, span]).translation, abs=1e-5)
        assert tool["seen"]
    if result.scenario.object is not None:
        shown = page.evaluate(WHERE, "object")
        assert shown["position"] == pytest.approx(result.object_position[sample], abs=1e-5)
        assert abs(np.dot(shown["quaternion"], result.object_quaternion[sample])) == pytest.approx(1, abs=1e-6)
        assert shown["seen"]


@pytest.mark.parametrize("name", ["panel_three", "paper_single", "paper_unstable"])
def test_the_slider_puts_everything_where_the_result_says(browser, name, tmp_path):
    result = run(name)
    with opened(browser, page_of(result, tmp_path)) as page:
        assert page.locator("#verdict p").all_inner_texts() == [one.explanation for one in result.summary.answers()]
        for sample in (len(result.t) // 2, -1, 0, 77):
            check_poses(page, result, sample)
            assert page.is_visible("#notice") == (name == "paper_unstable" and sample == -1)
        panel, cursor = (page.locator(part).first.bounding_box() for part in (".nsewdrag", ".cursor"))
        assert cursor["x"] - panel["x"] == pytest.approx(panel["width"] * result.t[77] / result.t[-1], abs=1)


def test_it_plays_pauses_and_goes_to_a_clicked_or_typed_time(browser, tmp_path):
    result = run("paper_carry")
    with opened(browser, page_of(result, tmp_path)) as page:
        page.locator(".nsewdrag").first.click(force=True)
        assert float(page.input_value("#slider")) == pytest.approx(2.5, abs=0.05)
        page.select_option("#speed", "0.1")
        page.click("#play")
        page.wait_for_function("document.getElementById('slider').value > 2.56")
        page.click("#play")
        paused = page.input_value("#slider")
        page.wait_for_timeout(300)
        assert page.input_value("#slider") == paused != "5"
        page.check("#follow")
        page.select_option("#speed", "20")
        page.click("#play")
        page.wait_for_function("document.getElementById('clock').value == '5.00'")
        assert page.evaluate(WHERE, "object")["position"] == pytest.approx(result.object_position[-1], abs=1e-5)
        check_poses(page, result, 0)
        for typed, shown in (("1.234", "1.23"), ("soon", "1.23"), ("99", "5.00"), ("2,5 s", "2.50")):
            page.fill("#clock", typed)
            page.press("#clock", "Enter")
            assert page.input_value("#clock") == shown
        assert page.evaluate(WHERE, "object")["position"] == pytest.approx(result.object_position[250], abs=1e-5)


@pytest.fixture(scope="module")
def ten_minutes(tmp_path_factory):
    """A short run's samples in a random order, which is the worst case for the size of plots, and their page."""
    short = run("panel_three")
    order = np.random.default_rng(0).integers(len(short.t), size=60_001)
    arrays = {name: a if a.dtype.kind == "U" else a[order] for name, a in short.arrays.items()}
    summary = dataclasses.replace(short.summary, end_time=600.0)
    result = coop.Result(short.scenario, summary, arrays | {"t": np.linspace(0, 600, 60_001)})
    return result, page_of(result, tmp_path_factory.mktemp("long"))


@pytest.mark.exhaustive
def test_pages_are_small_enough_to_send(ten_minutes, tmp_path):
    assert page_of(run("paper_carry"), tmp_path).stat().st_size < 5e6
    assert page_of(run("panel_three"), tmp_path).stat().st_size < 8e6
    assert ten_minutes[1].stat().st_size < 20e6


def test_a_long_run_ends_in_the_right_place(browser, ten_minutes):
    result, report = ten_minutes
    with opened(browser, report) as page:
        check_poses(page, result, -1)


def test_markup_stays_text_in_a_report_and_a_notebook(browser, tmp_path):
    result = coop.simulate(
        coop.load_scenario("paper_carry", {"title": MARKUP, "robots[0].name": NAME, "duration": 0.1})
    )
    result.summary.warnings.append(MARKUP)
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{notebook_html(result)}", encoding="utf-8")
    for path in (page_of(result, tmp_path), tmp_path / "notebook.html"):
        with opened(browser, path) as page:
            frame = page.frames[-1]
            assert frame.title() == frame.inner_text("h1") == frame.inner_text("#warnings li:last-child") == MARKUP
            assert NAME in frame.inner_text("#key") and NAME in frame.inner_text("#scenario")
            assert frame.locator("b, img[onerror]").count() == 0
            assert frame.evaluate(WHERE, "object")["seen"]


def test_the_shared_page_escapes_every_value(browser, carry, tmp_path):
    t, axis = np.arange(2.0), ChartAxis(NAME, ticks=[0], names=["<b>x</b>"])
    subplot = Subplot([Line(t, t, label=MARKUP), Text(0.5, 0.5, "<a href='x'>$y$</a>")], axis, axis, "<i>&lt;</i>")
    page = Page(
        MARKUP,
        carry,
        [Headline(MARKUP, MARKUP, "", MARKUP)],
        MARKUP,
        [(MARKUP, [MARKUP])],
        [(MARKUP, MARKUP)],
        [MARKUP],
        [MARKUP],
        [[MARKUP]],
        [Chart("chart", MARKUP, [subplot], size=(6, 2))],
        tables=[PageTable(MARKUP, [MARKUP], [[MARKUP, PageCell(MARKUP, link="javascript:alert(1)")]], MARKUP)],
        versions={MARKUP: MARKUP},
    )
    path = tmp_path / "page.html"
    path.write_text(page.html(), encoding="utf-8")
    with opened(browser, path, viewport={"width": 1200, "height": 1600}) as shown:
        assert shown.text_content("body").count(MARKUP) == 21
        assert {"<b>x</b>", "<i>&lt;</i>", "<a href='x'>$y$</a>"} <= set(shown.locator("svg text").all_text_contents())
        assert shown.locator("b, img, svg a").count() == 0
        assert shown.locator("a").evaluate("(link) => link.protocol") == "file:"


def test_on_a_phone_the_controls_fit_and_scrolling_over_a_plot_lets_it_play(browser, tmp_path):
    result = coop.simulate(coop.load_scenario("paper_single", {"duration": 2.0}))
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
    with opened(browser, page_of(result, tmp_path), **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        for control in page.locator("#controls > *").all():
            box = control.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= 310
        page.select_option("#speed", "0.01")
        page.tap("#play")
        page.locator("#chart-tracking").evaluate("(figure) => figure.scrollIntoView()")
        page.evaluate(SETTLED)
        plot, touch = page.locator(".nsewdrag").nth(2), page.context.new_cdp_session(page)
        box, before = plot.bounding_box(), page.evaluate("scrollY")
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
            points = [] if kind == "touchEnd" else [{"x": box["x"] + 150, "y": box["y"] + 80 - 25 * step}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function(f"scrollY > {before} + 30")
        page.evaluate(SETTLED)
        assert page.inner_text("#play") == "Pause" and float(page.input_value("#slider")) < 0.9
        plot.tap(force=True)
        page.wait_for_function("document.getElementById('play').textContent == 'Play'")
        assert float(page.input_value("#slider")) == pytest.approx(1.0, abs=0.05)
        assert "t = 1" in page.inner_text("#tip") or "t = 0.99" in page.inner_text("#tip")


def test_a_comparison_describes_its_laws_and_leads_to_their_runs(browser, carry, tmp_path):
    laws = {"soft one": {"kp": 2.0, "kd": 3.0, "rate": 500.0}, "impedance": {"kp": 20.0, "kd": 30.0}}
    comparison = coop.compare(carry.replace({"duration": 0.2, "reference.offset[0]": 0.01}), laws)
    write_comparison_report(comparison, comparison.save(tmp_path))
    with opened(browser, tmp_path / "report.html") as page:
        soft, other = page.locator("main table").nth(1).locator("tbody tr").all_inner_texts()
        assert "backstepping" in soft and "kp = 2, kd = 3, rate = 500 Hz" in soft and "continuous control" in other
        (row,) = page.locator("main table").first.locator("tr", has_text="RMS error").all()
        errors = [own["rms_error"] for own in comparison.rows]
        cells = [cell.split() for cell in row.locator("td").all_inner_texts()[1:]]
        assert [float(cell[0]) for cell in cells] == pytest.approx(errors, rel=1e-3)
        assert ["*" in cell for cell in cells] == [error == min(errors) for error in errors]
        copied = coop.load_scenario(tomllib.loads(page.inner_text("#scenario")) | {"robots": carry.to_dict()["robots"]})
        assert coop.compare(copied).rows == comparison.rows
        page.set_viewport_size({"width": 300, "height": 600})
        page.evaluate(SETTLED)
        assert page.locator("main .table").evaluate_all(
            "(all) => all.every((one) => one.scrollWidth <= one.clientWidth)"
        )
        page.get_by_role("link", name="soft one").first.click()
        assert "kd = 3" in page.inner_text("#facts") and page.is_visible("#player")


SERVE = """
import sys, coop
from coop.views.pages.server import serve
serve(coop.load_result(sys.argv[1]), lambda url: print(url, flush=True), False)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_live_viewer_is_on_loopback_only_and_ends_cleanly(stop, tmp_path):
    coop.simulate(coop.load_scenario("paper_single", {"duration": 0.1})).save(tmp_path)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVE, tmp_path], **pipes) as viewer:
        try:
            port, process = urlsplit(viewer.stdout.readline().strip()).port, psutil.Process(viewer.pid)
            assert [tuple(socket.laddr) for socket in process.net_connections()] == [("127.0.0.1", port)]
            for path, host, status in (("/", "localhost", 200), ("/summary.json", "localhost", 404), ("/", "x", 403)):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
                    connection.request("GET", path, headers={"Host": f"{host}:{port}"})
                    reply = connection.getresponse()
                    assert (reply.status, b"One robot under joint PD" in reply.read()) == (status, status == 200)
            assert process.children(recursive=True) == []
            viewer.send_signal(stop)
            assert viewer.communicate(timeout=20) == ("", "")
            assert viewer.returncode == 0
        finally:
            viewer.kill()


def picked_command(browser, folder, row):
    """The arguments of `coop` that a row of a study's table gives, and that row's values."""
    with opened(browser, folder / "report.html") as page:
        page.locator("#points tbody tr").nth(row).click()
        values = dict(zip(*(page.locator(f"#values {tag}").all_text_contents() for tag in ("dt", "dd"))))
        return shlex.split(page.text_content("#command"))[1:], values


def test_the_command_of_a_random_comparisons_run_repeats_it(browser, carry, tmp_path, cli):
    scenario = carry.replace({"duration": 0.3, "controller.rate": 500.0, "plant.noise.position": 1e-4})
    laws = {"impedance": {}, "it's soft": {"kp": 2.0, "kd": 3.0}}
    study = coop.compare(scenario, laws, random=2, vary={"object.mass": "5:9"}, metrics=["iae"], out=tmp_path, jobs=1)
    write_monte_carlo_report(study, tmp_path)
    arguments, values = picked_command(browser, tmp_path, 3)
    (again,) = json.loads(cli(*arguments, "--json", "--no-report").stdout)["controllers"]
    assert again["controller"] == values["controller"] == "it's soft"
    assert again["iae"] == pytest.approx(study.laws["it's soft"]["iae"][1], rel=1e-6)
    assert again["iae"] == pytest.approx(float(values["IAE (m·s)"]), rel=1e-3)


def test_a_large_sweep_has_every_row_and_any_pair_of_its_keys(browser, carry, tmp_path):
    keys = {"object.mass": "1:30:30", "plant.viscous_friction": "1:20:20", "controller.type": ["qp", "adaptive"]}
    table = coop.Sweep(carry, make_plan(keys, None, 0))
    for i in range(len(table) - 1):
        table.enter(i, {"status": "completed", "verdict": "stable", "growth_rate": -1.0 - i, "max_error": i / 1000})
    write_sweep_report(table, tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text("#shown") == "1 to 25 of 1200"
        page.select_option("#pair", "plant.viscous_friction and controller.type")
        page.evaluate(SETTLED)
        cells = page.locator("#chart-stability_map .nsewdrag")
        box = cells.bounding_box()
        cells.click(position={"x": 0.975 * box["width"], "y": 0.25 * box["height"]}, force=True)
        assert "pending" in page.inner_text("#values") and page.inner_text("#shown") == "1176 to 1200 of 1200"
        assert page.text_content("#command").endswith(
            "=30 --set plant.viscous_friction=20 --set controller.type=adaptive"
        )
        for _ in range(2):
            page.get_by_role("columnheader", name="max error (m)").click()
        assert "1.198" in page.locator("#points tbody tr").first.inner_text()
