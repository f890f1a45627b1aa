"""Rooms and finely round meshes, in whole runs."""

import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import coop
from coop.geometry import distances
from coop.geometry.distances import separation
from coop.geometry.polyhedra import MOST_VERTICES, hull, is_convex
from coop.geometry.shapes import Shape, placement, transformed
from coop.geometry.solids import MeshSolid
from coop.geometry.surfaces import Interior
from tests.analysis.feasibility.test_collisions import failed, gliding
from tests.support import ROOT

MESHES = ROOT / "tests/faults/files/meshes"
INSIDE = np.array([[-4, -4, 0], [4, 4, 3]])


def inward(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1])


def thick_room():
    outside = trimesh.creation.box(bounds=INSIDE + np.array([[-0.1], [0.1]]))
    return trimesh.util.concatenate([outside, inward(trimesh.creation.box(bounds=INSIDE))])


ROOMS = {
    "outward": lambda: trimesh.creation.box(bounds=INSIDE),
    "inward": lambda: inward(trimesh.creation.box(bounds=INSIDE)),
    "thick": thick_room,
    "fine": lambda: thick_room().subdivide().subdivide().subdivide(),
}


@pytest.fixture
def queries(monkeypatch):
    """A count of the tests of meshes, which are most of the cost."""
    calls, real = [], distances.surfaces_meet
    monkeypatch.setattr(distances, "surfaces_meet", lambda *pair: calls.append(1) or real(*pair))
    return calls


def among(scenario, mesh, folder, position=(0, 0, 0)):
    mesh.export(folder / "room.stl")
    return scenario.replace({"obstacles": [{"name": "room", "mesh": str(folder / "room.stl"), "position": position}]})


@pytest.mark.parametrize("name", ROOMS)
def test_a_team_drives_over_a_rooms_floor_and_hits_its_wall(carry, tmp_path, queries, name):
    scenario, _ = gliding(carry)
    summary = coop.simulate(among(scenario, ROOMS[name](), tmp_path, (0, -1.85, 0))).summary
    (check,) = [check for check in summary.checks if check.subject == "left/base and room"]
    assert summary.feasible and check.clearance == pytest.approx(2.15 - (0.6 + 0.35 + 1.0), rel=0.1)
    assert any("taken as a room" in warning for warning in summary.warnings) == (name == "outward")
    assert len(queries) < 1000
    crash = failed(coop.simulate(among(scenario, ROOMS[name](), tmp_path, (0, -2.15, 0))))["left/base and room"]
    assert crash.time == pytest.approx(1.8, abs=0.01)
    assert len(queries) < 20_000


def test_the_reported_room_holds_its_team(carry):
    room = {"mesh": str(MESHES / "closed_room.stl"), "position": [0, 0, 1.5]}
    assert coop.simulate(carry.replace({"duration": 0.4, "obstacles": [room]})).summary.feasible


@pytest.mark.parametrize(
    "bounds",
    [[[-4, -4, -1], [4, 4, 3]], [[-100, -100, 0], [100, 100, 2000]], [[-4, 0.1, 0], [4, 4, 3]]],
    ids=["sunk in the floor", "in millimetres", "round one robot"],
)
def test_any_other_closed_mesh_is_solid(carry, tmp_path, queries, bounds):
    result = coop.simulate(among(gliding(carry)[0], trimesh.creation.box(bounds=bounds), tmp_path))
    assert "left/base and room" in failed(result)
    assert any("wholly inside" in warning for warning in result.summary.warnings)
    assert len(queries) < 20_000


def test_the_interior_of_a_ring_is_found_however_its_faces_turn():
    random = np.random.default_rng(0)
    triangles = trimesh.creation.annulus(0.5, 1.0, 1.0, sections=200).triangles.copy()
    flipped = random.random(len(triangles)) < 0.3
    triangles[flipped] = triangles[flipped, ::-1]
    interior = Interior(triangles)
    for point in random.uniform(-1.1, 1.1, (300, 3)):
        assert (point in interior) == (0.5 < np.hypot(*point[:2]) < 1 and abs(point[2]) < 0.5)


@pytest.mark.usefixtures("motion_only")
def test_a_finely_round_drum_is_as_near_as_a_cylinder(carry):
    scenario, (x, _, z) = gliding(carry)

    def clearance(**shape):
        summary = coop.simulate(scenario.replace({"obstacles": [{"position": [x + 0.4, 1.5, z], **shape}]})).summary
        return next(check.clearance for check in summary.checks if check.subject == "object and obstacle_1")

    exact = clearance(shape="cylinder", size=[0.4, 0.4, 0.5])
    assert clearance(mesh=str(MESHES / "drum360.stl")) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(
    "mesh",
    [
        trimesh.creation.cylinder(0.2, 0.5, sections=720),
        trimesh.creation.cone(0.2, 0.5, 720),
        trimesh.creation.icosphere(4, 0.2),
    ],
    ids=["drum", "cone", "ball"],
)
def test_for_contact_a_fine_hull_is_simplified_by_what_it_says(tmp_path, mesh):
    mesh.export(tmp_path / "round.stl")
    shape = Shape("mesh", (1, 1, 1), np.eye(4), mesh=str(tmp_path / "round.stl"))
    simple, ways = hull(shape), Rotation.random(200, rng=0).as_matrix()[:, 0].T
    assert len(simple.vertices) == MOST_VERTICES and is_convex(shape)
    lost = (mesh.vertices @ ways).max(axis=0) - (simple.vertices @ ways).max(axis=0)
    assert lost.max() < 1.5 * simple.shortfall < 0.005


@pytest.mark.usefixtures("motion_only")
def test_an_object_lands_on_a_finely_round_drum():
    scenario = {
        "duration": 0.4,
        "object": {"mass": 2.0, "size": [0.2, 0.2, 0.1], "position": [2, 0, 0.56]},
        "robots": [{"model": "two_link", "base": {"type": "fixed"}, "grasp": {"type": "free"}}],
        "obstacles": [{"mesh": str(MESHES / "drum360.stl"), "position": [2, 0, 0.25]}],
        "plant": {"contact": True},
        "controller": {"type": "joint_pd"},
        "simulation": {"judge": False},
    }
    assert coop.simulate(coop.load_scenario(scenario)).object_position[-1] == pytest.approx([2, 0, 0.55], abs=1e-3)


def test_the_quick_answers_for_two_meshes_are_lower_bounds_on_the_right_side():
    """Two rings, whose hulls say little. Linked or not, their distance is that of their circles less the tubes."""
    ring = MeshSolid(trimesh.creation.torus(0.3, 0.03).triangles)
    random = np.random.default_rng(0)
    circle = 0.3 * np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.linspace(0, 2 * np.pi, 400)])
    for _ in range(40):
        X = placement(random.uniform(-0.4, 0.4, 3), random.uniform(-3, 3, 3))
        exact = separation(ring, X, ring, np.eye(4)).distance
        if exact <= 0:
            continue
        assert exact == pytest.approx(cdist(transformed(X, circle), circle).min() - 0.06, abs=5e-3)
        for above, below in itertools.product([0.5 * exact, 0.98 * exact, 1.02 * exact], [-np.inf, np.inf]):
            quick = separation(ring, X, ring, np.eye(4), above, min(above, below)).distance
            assert quick <= exact + 1e-6
            assert (quick > above) == (exact > above)
