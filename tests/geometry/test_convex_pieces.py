"""Contact with concave meshes, against closed forms."""

import numpy as np
import pytest
import trimesh

import coop
from coop.geometry import convex_pieces
from tests.contacts import loose

G = 9.81
TABLE = [[-1, -1, 0], [1, 1, 0.7]]


def room(folder, *parts):
    """Four walls, a floor and a ceiling, with some parts in it."""
    walls = trimesh.creation.box(bounds=[[-3, -3, 0], [3, 3, 3]])
    trimesh.util.concatenate([walls, *parts]).export(folder / "room.stl")
    return {"name": "room", "mesh": str(folder / "room.stl"), "position": [0, 0, 0]}


def open_tray():
    """Its level face is an L, whose triangles stay apart."""
    corners = [[-1, -1], [2, -1], [2, 1], [0, 1], [0, 2], [-1, 2]]
    return trimesh.Trimesh(np.column_stack([corners, np.full(6, 0.7)]), [[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 5]])


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("top", [lambda: trimesh.creation.box(bounds=TABLE), open_tray], ids=["solid", "sheet"])
def test_a_block_slides_over_a_table_in_a_room_by_coulombs_law(tmp_path, top):
    push = {"on": "object", "force": [0.5 * 4 * G + 4 * 2.0, 0, 0], "start": 0.1}
    scenario = loose(position=[-0.6, 0, 0.8], obstacles=[room(tmp_path, top())], pushes=[push], duration=1.1)
    result = coop.simulate(scenario)
    assert result["object_position"][-1] == pytest.approx([0.4, 0, 0.8], abs=2e-3)
    assert list(result["contact_names"]) == ["floor", "room"]
    assert result["contact_force"][-1, 1] == pytest.approx([-0.5 * 4 * G, 0, 4 * G], abs=0.05)


@pytest.mark.usefixtures("motion_only")
def test_a_rooms_wall_stops_a_block_and_its_floor_is_the_floor(tmp_path):
    push = {"on": "object", "force": [30.0, 0, 0]}
    scenario = loose(friction=0.0, position=[2.5, 0, 0.1], obstacles=[room(tmp_path)], pushes=[push])
    result = coop.simulate(scenario.replace({"robots[0].base.pose": [0, 0, 0], "robots[0].base.mount": [0, 0, 1.5]}))
    assert result["object_position"][-1] == pytest.approx([2.8, 0, 0.1], abs=1e-4)
    assert result["contact_force"][-1] == pytest.approx(np.array([[0, 0, 4 * G], [-30, 0, 0]]), abs=1e-3)


def test_a_table_bears_a_block_in_a_room_of_very_many_pieces(tmp_path):
    studs = [[[x, y, 2.5], [x + 0.05, y + 0.05, 2.6]] for x in np.linspace(-2, 2, 33) for y in np.linspace(-2, 2, 33)]
    parts = [trimesh.creation.box(bounds=bounds) for bounds in [*studs, TABLE]]
    result = coop.simulate(loose(obstacles=[room(tmp_path, *parts)], position=[0, 0, 0.8], duration=0.1))
    assert result["contact_force"][-1, 1] == pytest.approx([0, 0, 4 * G], abs=1e-3)


def test_a_mesh_of_too_many_triangles_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(convex_pieces, "MOST_TRIANGLES", 4)
    with pytest.raises(coop.InputError, match="room is concave, and has more than"):
        coop.simulate(loose(obstacles=[room(tmp_path, trimesh.creation.box(bounds=TABLE))], position=[2, 0, 0.1]))
