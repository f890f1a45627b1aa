import numpy as np
import pinocchio as pin
import pytest
import trimesh
from numpy.testing import assert_allclose

import coop
from tests.crossings import carry, least_distance, person

WALL = {"name": "wall", "size": [0.2, 6.0, 2.0], "position": [2.1, 0.0, 1.0]}
TUMBLING = {
    "name": "crate",
    "size": [0.3, 0.5, 0.4],
    "position": ["2 - t^2", "1.5 + sin(t)", 1.0],
    "rpy": ["0.3 + t", "0.2 - t^2", "0.5 + 2*t"],
}


def observed(scenario, ask):
    """What `ask(s)` gives at the start."""
    answers = []

    class Looking(coop.laws.Backstepping):
        def setup(self, s):
            answers.append(ask(s))
            super().setup(s)

    coop.simulate(scenario.replace({"duration": 0.01, "simulation.judge": False}), controller=Looking)
    return answers[0]


@pytest.mark.usefixtures("motion_only")
def test_distances_from_the_object_and_each_base():
    near, x = observed(carry([WALL, person("-2 + t", 0.6)]), lambda s: (s.clearance(), s.position[0]))
    assert near.names == [(part, name) for part in ("object", "right", "left") for name in ("wall", "person")]
    distances = near.distance.reshape(3, 2)
    assert_allclose(distances[:, 0], [2.0 - x - 0.1, 1.5, 1.5], atol=1e-5)
    assert_allclose(distances[1:, 1], [np.hypot(1.5, 0.85) - 0.25, 1.25], atol=1e-5)
    assert_allclose(near.normal[::2], [[-1, 0, 0]] * 3, atol=1e-5)
    assert near.time_rate[-1] == pytest.approx(-1, abs=1e-5)


@pytest.mark.usefixtures("motion_only")
def test_derivatives_agree_with_differences():
    twist = [0.2, -0.1, 0.1, 0.1, 0.2, 0.3]
    scenario = carry([TUMBLING], base={}, **{"start.twist": twist})
    dt = 1e-3

    def ask(s):
        def at(t):
            q = s.q + t * s.v
            return s.clearance(
                0.3 + t, q, s.position + t * s.twist[:3], pin.exp3(t * s.twist[3:]) @ s.rotation, links=True
            )

        now, before, after = at(0.0), at(-dt), at(dt)
        return now, now.rate, (after.distance - before.distance) / (2 * dt)

    now, rate, difference = observed(scenario, ask)
    assert len(now.names) > 10
    assert np.abs(now.gradient[1:, :-6]).max(axis=1).min() > 0.1
    assert_allclose(rate, difference, atol=3e-3)


@pytest.mark.usefixtures("motion_only")
def test_the_bias_is_the_second_derivative_for_a_corner_and_a_face():
    wall = WALL | {"position": ["2.1 + t^2", 0.0, 1.0], "size": [0.2, 9.0, 9.0]}
    changes = {"start.twist": [0.2, -0.1, 0.1, 0.3, 0.4, 0.5], "start.offset_rpy": [0.1, 0.1, 0.1]}
    dt = 0.01

    def ask(s):
        def at(t):
            rotation = pin.exp3(t * s.twist[3:]) @ s.rotation
            near = s.clearance(t, s.q + t * s.v, s.position + t * s.twist[:3], rotation, links=True)
            return near.corners()

        return at(0.0).bias, at(0.0).names, (at(dt).distance - 2 * at(0.0).distance + at(-dt).distance) / dt**2

    bias, names, difference = observed(carry([wall], base={}, **changes), ask)
    boxes = np.array([part in ("object", "left/base", "right/base") for part, _ in names])
    assert np.ptp(bias[boxes]) > 0.1
    assert_allclose(bias[boxes], difference[boxes], atol=0.02)


@pytest.mark.usefixtures("motion_only")
def test_a_room_counts_by_its_walls(tmp_path):
    trimesh.creation.box(bounds=[[-1.5, -4, 0], [5, 4, 3]]).export(tmp_path / "room.stl")
    room = {"shape": "mesh", "mesh": str(tmp_path / "room.stl"), "position": [0, 0, 0]}
    near = observed(carry([room]), lambda s: s.clearance(within=1.1))
    assert [part for part, _ in near.names] == ["right", "left"]
    assert_allclose(near.distance, 1.0, atol=1e-5)
    assert_allclose(near.normal, [[1, 0, 0]] * 2, atol=1e-5)
    assert_allclose(near.point[:, 0], -0.5, atol=1e-5)


@pytest.mark.usefixtures("motion_only")
def test_a_law_that_asks_is_never_frozen_by_a_trace():
    class Watching(coop.laws.Backstepping):
        signals = ("least",)

        def torque(self, s):
            self.least = s.clearance().distance.min(initial=9.0)
            return super().torque(s)

    quick = {"simulation.judge": False}
    alone = coop.simulate(carry(None, duration=0.1, **quick), controller=Watching)
    result = coop.simulate(carry([person("-2 + 2*t", 0.6)], duration=0.1, **quick), controller=Watching)
    assert_allclose(alone["signal_least"], 9.0)
    assert_allclose(result["signal_least"], 1.25 - 2 * result.t, atol=1e-5)


QP = {"controller.type": "qp", "controller.rate": 50.0, "controller.clearance": 0.15, "simulation.max_error": 5.0}


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("obstacle, metres", [(WALL, 1.2), (person("2.5 - 0.4*t", 0.0), 0.0)])
def test_qp_keeps_its_clearance_and_its_limits(obstacle, metres):
    scenario = carry([obstacle], metres=metres, seconds=3.0, duration=4.0, **QP, **{"simulation.judge": False})
    result = coop.simulate(scenario)
    assert least_distance(result) == pytest.approx(0.15, abs=0.01)
    assert all(check.ok for check in result.summary.checks)
    assert least_distance(coop.simulate(scenario.replace({"controller.clearance": None}))) < 0


def test_a_clearance_is_refused_with_contact():
    with pytest.raises(coop.InputError, match=r"controller.clearance.*plant.contact"):
        coop.simulate(carry([WALL], **QP, **{"plant.contact": True}))
