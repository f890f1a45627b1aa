"""Contact against the closed forms of Coulomb friction, at any tolerance and output step."""

import math

import numpy as np
import pinocchio as pin
import pytest
from scipy.spatial.transform import Rotation

import coop
from tests.contacts import G, arm, loose, squeezed
from tests.support import Unpowered

LEAST = 5 * G / (2 * 0.5)
QUICK = {"simulation.judge": False}
SOLVERS = [
    {},
    {"simulation.tolerance": 1e-4, "simulation.output_step": 0.25},
    {"simulation.tolerance": 1e-10, "simulation.output_step": 0.003},
]
any_solver = pytest.mark.parametrize("solver", SOLVERS, ids=["default", "loose", "tight"])


def kinds(result):
    return [event.kind for event in result.summary.events if event.kind != "push"]


@pytest.mark.usefixtures("motion_only")
def test_a_box_inside_its_cone_does_not_creep():
    result = coop.simulate(squeezed(1.1 * LEAST, duration=60, changes=QUICK))
    assert result.slip.max() < 1e-6
    assert np.abs(result.error).max() < 1e-6
    assert not result.summary.events
    np.testing.assert_allclose(result.normal_force, 1.1 * LEAST, rtol=1e-6)
    np.testing.assert_allclose(result.cone_use, 1 / 1.1, rtol=1e-6)


@pytest.mark.usefixtures("motion_only")
@any_solver
@pytest.mark.parametrize("lift", [0.0, 0.6])
def test_two_pads_hold_down_to_the_least_squeeze(solver, lift):
    """The quintic's peak acceleration is 10 / √3 times the distance over the time squared."""
    least = LEAST * (1 + 10 / math.sqrt(3) * 0.1 * lift / 0.5**2 / G)
    path = {"reference": {"type": "waypoints", "times": [0.5], "positions": [[0, 0, 0.1 * lift]]}}
    held, slipped = (
        coop.simulate(squeezed(s * least, duration=0.25, changes=solver | path | QUICK)) for s in (1.01, 0.99)
    )
    assert "slip" not in kinds(held)
    assert "slip" in kinds(slipped)


@pytest.mark.usefixtures("motion_only")
@any_solver
def test_a_square_pad_bears_its_twist(solver):
    """The box's weight is borne from outside, so the pads have only the twist to bear."""

    def slips(share):
        push = {"force": [0, 0, 5 * G], "torque": [0, share * 2 * 0.3826 * 0.5 * 50 * 0.1, 0]}
        changes = {"plant.pushes": [push], "controller.model.object_mass": 5.0} | solver | QUICK
        result = coop.simulate(squeezed(50.0, duration=0.25, changes=changes), controller=Bearing.of(push))
        return "slip" in kinds(result)

    assert not slips(0.99)
    assert slips(1.01)


class Bearing(coop.Controller):
    """Holds still against a known push."""

    reads_wrench = False

    @classmethod
    def of(cls, push):
        return type("Bearing", (cls,), {"push": np.r_[push["force"], push["torque"]]})

    def torque(self, s):
        return s.inverse_dynamics(np.zeros(len(s.q)), s.share(s.object_wrench(np.zeros(6)) - self.push))


@pytest.mark.usefixtures("motion_only")
@any_solver
def test_a_disc_bears_two_thirds_of_its_radius(solver):
    def spin(share):
        push = {"torque": [0, 0, share * 2 / 3 * 0.5 * 4 * G * 0.15]}
        return coop.simulate(loose((0.3, 0.3, 0.1), shape="cylinder", pushes=[push], changes=solver)).object_twist[
            -1, 5
        ]

    assert abs(spin(0.99)) < 1e-6
    assert spin(1.01) > 0.1


@pytest.mark.usefixtures("motion_only")
@any_solver
def test_a_pushed_block_gains_speed_and_stops(solver):
    gain, slowing = 20 / 4 - 0.3 * G, 0.3 * G
    result = coop.simulate(loose(friction=0.3, pushes=[{"force": [12, 16, 0], "end": 0.5}], changes=solver))
    distance = gain * 0.5**2 / 2 + (gain * 0.5) ** 2 / (2 * slowing)
    np.testing.assert_allclose(result.object_position[-1, :2], np.array([0.6, 0.8]) * distance, rtol=0.01)
    assert kinds(result) == ["slip", "stick"]
    assert result.summary.events[-1].time == pytest.approx(0.5 + gain * 0.5 / slowing, rel=0.01)
    np.testing.assert_allclose(result.contact_force[-1, 0], [0, 0, 4 * G], atol=1e-5)


@pytest.mark.usefixtures("motion_only")
@any_solver
@pytest.mark.parametrize("share", [0.99, 1.01])
def test_a_block_rests_on_a_slope_up_to_its_friction(solver, share):
    angle = math.atan(share * 0.4)
    ramp = {"name": "ramp", "size": [4, 2, 0.1], "position": [0, 0, 2], "rpy": [0, angle, 0]}
    place = (np.array([0, 0, 2]) + Rotation.from_euler("y", angle).apply([0, 0, 0.15])).tolist()
    result = coop.simulate(loose(friction=0.4, obstacles=[ramp], position=place, rpy=[0, angle, 0], changes=solver))
    moved = math.dist(result.object_position[-1], place)
    assert moved == pytest.approx(max(G * (math.sin(angle) - 0.4 * math.cos(angle)) / 2, 0), rel=0.01, abs=1e-6)


@pytest.mark.usefixtures("motion_only")
@any_solver
@pytest.mark.parametrize("friction", [1.0, 0.1])
def test_a_block_tips_when_the_moments_say(solver, friction):
    """0.2 m wide, with its centre at 0.3 m, and pushed at 0.55 m. With little friction it slides as it tips."""
    weight = 4 * G
    force = weight * 0.1 / 0.55 if friction == 1 else (weight * 0.1 - friction * weight * 0.3) / 0.25

    def tilt(share):
        push = {"force": [share * force, 0, 0], "torque": [0, share * force * 0.25, 0]}
        return abs(coop.simulate(loose((0.2, 0.3, 0.6), friction, 0.5, [push], changes=solver)).error[-1, 4])

    assert tilt(0.99) < 1e-6
    assert tilt(1.01) > 1e-3


@pytest.mark.usefixtures("motion_only")
def test_a_cylinder_rolls():
    result = coop.simulate(loose((0.2, 0.5, 0.2), shape="cylinder", pushes=[{"force": [6, 0, 0]}]))
    np.testing.assert_allclose(result.object_twist[-1], [6 / (1.5 * 4), 0, 0, 0, 10, 0], atol=1e-3)


@pytest.mark.usefixtures("motion_only")
@any_solver
def test_a_dropped_block_lands_and_stays(solver):
    result = coop.simulate(loose(position=[0, 0, 0.6], changes=solver))
    (landing,) = result.summary.events
    assert (landing.kind, landing.subject) == ("landing", "floor")
    assert landing.time == pytest.approx(math.sqrt(1 / G), rel=0.01)
    assert landing.speed == pytest.approx(math.sqrt(G), rel=0.01)
    assert result.object_position[:, 2].min() > 0.1 - 1e-4
    assert result.object_position[-1, 2] == pytest.approx(0.1, abs=1e-6)


def throw(seed, solver):
    """A box or a cylinder tumbles on to a tilted step. Returns the result, and its energy at each sample."""
    random = np.random.default_rng(seed)
    size, round_ = random.uniform(0.1, 0.4, 3), seed % 3 == 2
    size[1] = size[0] if round_ else size[1]
    step = {"size": [0.6, 0.6, 0.2], "position": [0.3, 0, 0.1], "rpy": random.normal(0, 0.2, 3).tolist()}
    changes = {"start.twist": (random.normal(size=6) * [1, 1, 1, 4, 4, 4]).tolist(), "simulation.output_step": 0.002}
    body = {"position": [0, 0, 0.8], "rpy": random.normal(size=3).tolist(), "shape": "cylinder" if round_ else "box"}
    result = coop.simulate(loose(size.tolist(), random.uniform(0, 1.2), 1.5, (), [step], changes | solver, **body))
    spin = Rotation.from_quat(result.object_quaternion).inv().apply(result.object_twist[:, 3:])
    turning = np.einsum("ki,ij,kj->k", spin, coop.Team(result.scenario).body.inertia, spin) / 2
    energy = 2 * (result.object_twist[:, :3] ** 2).sum(axis=1) + turning + 4 * G * result.object_position[:, 2]
    return result, energy


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("seed", range(12))
def test_a_thrown_object_never_gains_energy(seed):
    result, energy = throw(seed, {})
    assert "landing" in kinds(result)
    assert (energy - np.minimum.accumulate(energy)).max() < 4 * G * 1e-4  # less than a rise of 0.1 mm


@pytest.mark.parametrize("seed", [10, 15, 42, 74, 83, 248])
def test_a_hard_throw_does_not_depend_on_the_tolerance(seed):
    """The boxes wedge between the step and the floor, or pivot on an edge. The cylinders roll on their rims."""
    ends = []
    for tolerance in (1e-9, 1e-11):
        result, energy = throw(seed, {"simulation.tolerance": tolerance})
        assert (energy - np.minimum.accumulate(energy)).max() < 4 * G * 1e-5
        assert not [warning for warning in result.summary.warnings if "converge" in warning]
        ends.append(result.object_position[-1])
    assert math.dist(*ends) < 1e-3


@pytest.mark.usefixtures("motion_only")
def test_a_coin_rolls_on_its_rim():
    """A disc of radius R at a lean θ precesses about its resting centre at Ω² = 4 g / (R sin θ)."""
    radius, lean, thickness = 0.2, 0.3, 1e-4
    precession = math.sqrt(4 * G / (radius * math.sin(lean)))
    turn = Rotation.from_euler("y", lean)
    twist = [0, 0, 0, *turn.apply([-precession * math.sin(lean), 0, 0])]
    height = radius * math.sin(lean) + thickness / 2 * math.cos(lean)
    body = {"shape": "cylinder", "position": [0, 0, height], "rpy": [0, lean, 0]}
    result = coop.simulate(loose((0.4, 0.4, thickness), 1.0, 0.5, changes={"start.twist": twist}, **body))
    np.testing.assert_allclose(result.object_position, [[0, 0, height]] * len(result.t), atol=1e-3)
    axis = Rotation.from_quat(result.object_quaternion).apply([0, 0, 1])
    turned = np.unwrap(np.arctan2(axis[:, 1], axis[:, 0]))
    assert turned[-1] == pytest.approx(precession * 0.5, rel=0.01)


@pytest.mark.usefixtures("motion_only")
def test_pads_give_no_energy_to_arms_under_constant_torques():
    scenario = squeezed(35.0, duration=0.3, changes={"object.rpy": [0, 0.2, 0]} | QUICK)
    torque = coop.simulate(scenario.replace({"duration": 0.01})).tau[0]
    law = type("Constant", (coop.Controller,), {"torque": lambda self, s: torque})
    result, team = coop.simulate(scenario, controller=law), coop.Team(scenario)
    energies = []
    for k in np.flatnonzero(result.t < min([e.time for e in result.summary.events if e.kind == "lost"] + [1])):
        state, model = result.state(k), team.coupling(result.state(k))
        moving = state.v @ model.mass_matrix @ state.v + state.twist @ model.object_mass_matrix @ state.twist
        arms = sum(
            pin.computePotentialEnergy(r.model, r.data, r.configuration(state.q[span]))
            for r, span in zip(team.robots, team.slices)
        )
        energies.append(moving / 2 + arms + 5 * G * state.position[2] - torque @ state.q)
    assert result.slip.max() > 0.01
    assert energies[-1] < energies[0] - 0.1
    assert np.diff(energies).max() < 1e-4


@pytest.mark.usefixtures("motion_only")
def test_a_joint_comes_to_rest_on_its_stop():
    robot = arm("arm", 1) | {"base": {"type": "fixed"}, "q": [0, 1.0, 0, 0, 0, 0]}
    del robot["grasp"]
    scenario = coop.load_scenario(
        {"duration": 3.0, "robots": [robot], "plant": {"joint_stops": True, "viscous_friction": 3.0}}
    )
    result = coop.simulate(scenario.replace(QUICK | {"simulation.max_error": 100}), controller=Unpowered)
    team = coop.Team(scenario)
    assert (result.q < team.upper + 1e-4).all()
    assert result.q[-1, 1] == pytest.approx(team.upper[1], abs=1e-6)
    assert "arm/joint_2" in [event.subject for event in result.summary.events if event.kind == "stop"]
    assert result.stop_torque[-1, 1] < -10
