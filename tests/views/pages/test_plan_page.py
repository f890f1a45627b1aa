"""The page and the charts of a plan."""

import dataclasses
import html
import re

import numpy as np
import pytest
import trimesh
from matplotlib.path import Path

import coop
from coop.model.contact.scene_solids import room_solids
from coop.planning.plan import Part
from coop.views.charts.chart import Band, Text, lines_among
from coop.views.charts.plan import plan_charts
from coop.views.charts.site import obstacle_marks
from coop.views.pages.plan import write_plan_report
from tests.planning.porters import rod, wall
from tests.sites import write_map

REGION = np.array([[-5, -5, 0], [5, 5, 1.5]])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plan")


@pytest.fixture(scope="module")
def plan(folder):
    """It starts 0.01 m from a wall, and passes a post at 0.07 m. Another wall is far away."""
    obstacles = [wall("behind", (-1, -0.86), (-1, 1)), wall("<b>post", (1.0, 1.2), (0.15, 0.35))]
    obstacles.append(wall("far", (50, 51), (-50, 50)))
    reference = {"type": "waypoints", "times": [9.0], "positions": [[1.0, 0, 0]]}
    return coop.plan(rod(folder, 1.0, [0, 0], reference=reference, obstacles=obstacles))


@pytest.fixture(scope="module")
def page(plan, folder):
    return write_plan_report(plan, plan.save(folder / "out")).read_text()


def test_the_page_names_both_tight_places_with_a_button_for_each(plan, page):
    assert "0.010 m between rear/base and behind" in page
    assert "0.070 m between front/base and &lt;b&gt;post" in page
    times = [float(time) for time in re.findall(r'<td><button type="button" data-time="([^"]+)"', page)]
    assert times[:2] == [plan.clearances.least.time, plan.clearances.on_the_way.time]


def test_the_copied_scenario_is_planned_without_the_plans_files(plan, page, folder):
    (folder / "copied.toml").write_text(html.unescape(re.search(r'<pre id="scenario">(.*?)</pre>', page, re.S)[1]))
    assert coop.plan(folder / "copied.toml").duration == plan.duration


def test_the_charts_mark_the_tight_places_and_keep_the_motion_large(plan):
    from_above, _, clearance = (chart.subplots[0] for chart in plan_charts(plan))
    *_, least, on_the_way = lines_among(from_above.marks)
    assert least.x == pytest.approx(-0.855, abs=1e-4) and on_the_way.y == pytest.approx(0.115, abs=1e-4)
    assert np.ptp(from_above.x.limits) < 8
    assert [line.y[0] for line in lines_among(clearance.marks)[-2:]] == pytest.approx([0.01, 0.07], abs=1e-4)


def test_the_parts_are_shaded_and_named_on_the_pace(plan):
    parts = [Part("approach", 0, 1), Part("carry", 1, 2), Part("retreat", 2, 3)]
    speeds = plan_charts(dataclasses.replace(plan, parts=parts))[1].subplots[0]
    assert [(mark.start, mark.end) for mark in speeds.marks if isinstance(mark, Band)] == [(1, 2)]
    names = {mark.text: mark.x for mark in speeds.marks if isinstance(mark, Text)}
    assert names == {"approach": 0.5, "carry": 1.5, "retreat": 2.5}


def drawn(plan, obstacle):
    """The outlines of that obstacle."""
    pieces = room_solids(coop.Team(plan.given.replace({"obstacles": [obstacle]})))
    marks = obstacle_marks([piece for piece in pieces if piece.kind == "obstacle" and not piece.is_low], REGION)
    return [outline for mark in marks for outline in mark.outlines]


def test_a_rooms_ceiling_and_lintel_hide_nothing(plan, tmp_path):
    room = trimesh.creation.box(bounds=[[-4, -4, 0], [4, 4, 3]])
    room.invert()
    lintel = trimesh.creation.box(bounds=[[1.9, -4, 2], [2.1, 4, 3]])
    table_top = trimesh.creation.box(bounds=[[-3, 2, 0.7], [-2, 3, 0.75]])
    trimesh.util.concatenate([room, lintel, table_top]).export(tmp_path / "room.obj")
    outlines = drawn(plan, {"shape": "mesh", "mesh": str(tmp_path / "room.obj"), "position": [0, 0, 0]})
    covered = np.any([Path(outline).contains_points([(0.1, 0), (2, 0.3), (-2.4, 2.5)]) for outline in outlines], axis=0)
    assert covered.tolist() == [False, False, True]
    assert np.abs(np.vstack(outlines)).max(axis=0) == pytest.approx([4, 4])


def test_only_the_near_part_of_a_map_is_drawn(plan, tmp_path):
    pixels = np.full((20, 400), 254)
    pixels[:2, [20, 380]] = 0
    (outline,) = drawn(plan, {"shape": "map", "file": str(write_map(tmp_path, pixels, origin=[0, 2, 0]))})
    assert outline.mean(axis=0) == pytest.approx([1.025, 2.95])
