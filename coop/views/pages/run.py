"""The page of one run: its verdicts, the animation beside the plots, and the scenario."""

import dataclasses
from collections import Counter
from pathlib import Path

from matplotlib.colors import to_hex

from coop.folders import Output
from coop.result import Result
from coop.studies.rows.metrics import LEAST_FORCE, error_noise
from coop.summary import Summary
from coop.views.charts.run import CHARTS, charts_of
from coop.views.charts.static.layout import save_chart
from coop.views.common.colours import robot_colours
from coop.views.common.metrics import error_units, number_text
from coop.views.common.remarks import remarks_on
from coop.views.common.timeline import time_of, timeline
from coop.views.common.wording import law_of
from coop.views.pages.encoding import PAGE_POINTS
from coop.views.pages.page import BAD, GOOD, NEUTRAL, Headline, Page, write_page
from coop.views.scene.animation import Animation, build_scene, frames_within
from coop.views.scene.ghosts import GHOST
from coop.views.scene.obstacles import MOVING_OBSTACLE, OBSTACLE
from coop.views.scene.paths import PATH, PREDICTION, predicted_path
from coop.views.scene.viewer import encode, viewer_script
from coop.wording import counted, joined

PAGE_POSES = 220_000  # at 37 bytes each, which bounds the size of a long run's page
MOST_FAILED_CHECKS = 20
STABILITY_TONES = {"stable": GOOD, "unstable": BAD, "diverged": BAD}
FEASIBILITY_ANSWERS = {True: ("Feasible", GOOD), False: ("Not feasible", BAD), None: ("Undecided", NEUTRAL)}

Quantity = tuple[str, float | None, str]  # a name, a value if the run has one, and a unit


def write_run_page(result: Result, page: Page, out: Output) -> list[Path]:
    """Write the run's own plots, and then the page. Returns the files, the page last."""
    for name in CHARTS:  # an earlier report's would pass for this run's
        out.remove(f"{name}.png")
        out.remove(f"{name}.pdf")
    written = []
    for chart in page.charts:
        if chart.name in CHARTS:
            written += save_chart(chart, out)
    written.append(write_page(out, _with_player(result, page)))
    return written


def report_html(result: Result, *, autoplay: bool = False, share: float = 1.0) -> str:
    """The page alone, with no file written. It has this `share` of the poses and points that a page may have."""
    return _with_player(result, run_page(result), autoplay, share)


def run_page(result: Result) -> Page:
    summary = result.summary
    warnings, notes = remarks_on(result.scenario, summary.warnings, summary.notes)
    obstacles = [spec.name for spec in result.scenario.obstacles or ()]
    return Page(
        "Run",
        result.scenario,
        verdicts_of(summary),
        facts=[("Law", law_of(result.scenario)), ("Timeline", _timeline_counts(result))],
        figures=key_figures(result),
        warnings=joined(warning for warning in warnings if time_of(warning) is None),  # the timeline has the others
        notes=notes,
        checks=[check.cells() for check in summary.worst_checks(MOST_FAILED_CHECKS, obstacles)],
        charts=charts_of(result),
        versions=summary.versions,
    )


def verdicts_of(summary: Summary) -> list[Headline]:
    stability: str = summary.verdict
    if summary.status != "completed":
        stability = summary.status
    elif summary.open_loop:
        stability = "open loop"
    tone = STABILITY_TONES.get(stability, NEUTRAL)
    verdicts = [Headline("Stability", stability.capitalize(), tone, summary.stability_answer().explanation)]

    if on_target := summary.target_answer():
        answer, tone = ("On target", GOOD) if summary.on_target else ("Off target", BAD)
        verdicts.append(Headline("Tracking", answer, tone, on_target.explanation))

    answer, tone = FEASIBILITY_ANSWERS[summary.feasible]
    feasible = summary.feasibility_answer()
    verdicts.append(Headline("Feasibility", answer, tone, feasible.explanation if feasible else "It was not checked."))
    return verdicts


def key_figures(result: Result) -> list[tuple[str, str]]:
    """The name and the text of each number at the top of the page."""
    summary = result.summary
    quantities = _errors(result) if result.has_target else []
    growth_rate = "Growth rate (estimate)" if summary.growth_rate_estimated else "Growth rate"
    quantities.append((growth_rate, summary.growth_rate, "/s"))
    quantities.append(("Amplification factor", summary.amplification, ""))
    quantities += [(f"Peak {name}", value, unit) for name, value, unit in summary.peaks()]
    if result.scenario.object is not None:
        quantities.append(("Peak grasp force", summary.peak_grasp_force, "N"))
        quantities.append(("Peak internal force", summary.peak_internal_force, "N"))
        quantities.append(("Largest grasp gap", summary.max_grasp_gap, "m"))
    if summary.peak_deflection:
        quantities.append(("Largest deflection", summary.peak_deflection, "m"))
    quantities.append(("Least tipping margin", summary.min_tip_margin, "m"))

    noise = error_noise(result.scenario)
    noise_by_unit = {"m": noise, "rad": noise, "N": LEAST_FORCE}
    return [
        (name, f"{number_text(value, noise_by_unit.get(unit, 0))} {unit}".rstrip())
        for name, value, unit in quantities
        if value is not None
    ]


def _errors(result: Result) -> list[Quantity]:
    summary = result.summary
    has_object = result.scenario.object is not None
    largest_unit, final_unit = error_units(result)
    errors: list[Quantity] = [
        ("Largest error", summary.max_error, largest_unit),
        ("Final error", summary.final_error, final_unit),
    ]
    if has_object:
        errors.append(("Largest angle error", summary.max_angle_error, "rad"))
    if summary.settling_time and summary.max_error > error_noise(result.scenario):
        errors.append(("Settling time", summary.settling_time, "s"))
    return errors


def _timeline_counts(result: Result) -> list[str]:
    counts = Counter(entry.kind for entry in timeline(result))
    return [counted(count, kind) for kind, count in counts.items() if kind != "end"]


def _scene_key(result: Result, scene: Animation) -> list[tuple[str, str]]:
    """What each colour of the scene means. A remark has no colour."""
    robots = result.scenario.robots
    key = [(colour, str(robot.name)) for colour, robot in zip(robot_colours(len(robots)), robots)]
    if scene.obstacles:
        key.append((to_hex(OBSTACLE[:3]), "obstacles"))
    if any(obstacle.moves for obstacle in result.scenario.obstacles or ()):
        key.append((to_hex(MOVING_OBSTACLE[:3]), "moving obstacles"))
    if predicted_path(result).size:
        key.append((to_hex(PREDICTION[:3]), "predicted path"))
    if scene.newtons_per_metre is None:
        key.append((to_hex(GHOST[:3]), "desired tool position"))
        key.append(("", "dashes: the tools' paths"))
    else:
        key.append((to_hex(GHOST[:3]), "desired pose (outlined)"))
        key.append((to_hex(PATH[:3]), "path (dashed)"))
        key.append(("", f"arrows: grasp forces, {scene.newtons_per_metre:g} N per metre"))
    return key


def _with_player(result: Result, page: Page, autoplay: bool = False, share: float = 1.0) -> str:
    summary = result.summary
    scene = build_scene(result, frames_within(result, int(share * PAGE_POSES)))
    notice = ""
    if summary.status != "completed":
        notice = f"The run {summary.status} here, at t = {summary.end_time:.3f} s: {summary.reason}."
    page = dataclasses.replace(page, warnings=[*page.warnings, *scene.warnings])
    return page.html(
        "report.html",
        points=int(share * PAGE_POINTS),
        notice=notice,
        timeline=timeline(result),
        key=_scene_key(result, scene),
        run={
            "status": summary.status,
            "t": scene.t.round(9).tolist(),
            "scene": encode(scene),
            "autoplay": autoplay,
        },
        viewer_script=viewer_script(),
    )
