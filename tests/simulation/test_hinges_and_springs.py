"""Hinges, and springs that differ from axis to axis, against closed forms, Pinocchio, MuJoCo and conservation."""

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.verification.pinocchio_check import WholeTeam
from coop.verification.verify import verify
from tests.posts import HEIGHT, frequency, hang, on_posts
from tests.support import Unpowered, closed_form, random_team

G = 9.81
MASS = 4.0
INERTIA = [0.3, 0.2, 0.15]
SKEW = [0.3, 1.0, -0.4]


def hinged(axes, **changes):
    keys = {"simulation.judge": False, "duration": 0.5}
    for i, axis in enumerate(axes):
        keys |= {f"robots[{i}].grasp.type": "hinge", f"robots[{i}].grasp.axis": axis}
    return coop.load_scenario("panel_three", keys | changes)


def test_a_body_on_a_hinge_is_a_compound_pendulum_and_loads_it_across_its_axis(tmp_path):
    depth = 0.5
    aside = 0.2
    body = {"mass": MASS, "inertia": INERTIA, "position": [0.01, aside, HEIGHT - depth]}
    result = hang(tmp_path, {0.0: {"type": "hinge", "axis": [0, 2, 0], "torque_limit": 10.0}}, body, 4.0)
    expected = np.sqrt(MASS * G * depth / (INERTIA[1] + MASS * depth**2))
    assert frequency(result.t, result.object_position[:, 0]) == pytest.approx(expected, rel=1e-3)
    assert np.abs(result.wrench[:, 0, 4]).max() < 1e-6
    (check,) = [check for check in result.summary.checks if check.kind == "grasp_torque"]
    assert check.used == pytest.approx(MASS * G * aside / 10.0, rel=1e-3)


def test_a_team_with_hinges_agrees_with_pinocchio_and_mujoco():
    pytest.importorskip("mujoco")
    found = verify(hinged([SKEW, [0, 1, 0], [0, 0, 1]], **{"duration": 0.2, "reference.offset_rpy": [0.1, 0.05, 0.1]}))
    assert not found.unchecked
    assert [check for check in found.checks if not check.passed] == []


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize("law", ["backstepping", "qp"])
def test_the_error_follows_its_closed_form_through_hinges(law):
    start = [0.01, -0.02, 0.01, 0.0, 0.0, 0.05]
    keys = {
        "reference.offset": start[:3],
        "reference.offset_rpy": start[3:],
        "controller": {"type": law, "kp": 3, "kd": 3},
    }
    result = coop.simulate(hinged([SKEW, [0, 1, 0], [0, 0, 1]], **keys))
    assert result.error == pytest.approx(closed_form(result.t, 3, 3, start), abs=1e-6)


def test_hinges_on_one_line_leave_the_turn_about_it(tmp_path):
    hinge = {"type": "hinge", "axis": [1, 0, 0]}
    body = {"mass": MASS, "inertia": INERTIA, "position": [0.0, 0.01, HEIGHT - 0.5]}
    result = coop.simulate(on_posts(tmp_path, {-0.3: hinge, 0.3: hinge}, body, 4.0))
    expected = np.sqrt(MASS * G * 0.5 / (INERTIA[0] + MASS * 0.25))
    assert frequency(result.t, result.object_position[:, 1]) == pytest.approx(expected, rel=1e-3)
    assert any("hinge grasps of robot_1, robot_2 leave the turn" in warning for warning in result.summary.warnings)


def test_the_reduced_model_holds_with_hinges(tmp_path):
    """Its torques give the object the acceleration that was asked for, in Pinocchio's constrained dynamics."""
    scenario = random_team(tmp_path, 3, joints=(6, 7), bases=("planar", "fixed"))
    team = coop.Team(scenario.replace({"robots[*].grasp": {"type": "hinge", "axis": SKEW}}))
    start = team.start
    twist, wanted = np.random.default_rng(0).normal(size=(2, 6))
    at_rest = team.coupling()
    H = at_rest.held_rows
    v = np.linalg.pinv(H @ at_rest.jacobian) @ H @ at_rest.grasp_matrix @ twist
    state = coop.State(start.q, v, start.position, start.rotation, twist)
    model = team.coupling(state)
    torque = model.reduced_mass_matrix @ wanted + model.reduced_coriolis_matrix @ twist + model.reduced_gravity
    assert WholeTeam(team, 0.0).accelerate(state, torque)[1] == pytest.approx(wanted, abs=1e-5)
    with pytest.raises(coop.InputError, match="held_rows"):
        model.held  # noqa: B018


@pytest.mark.parametrize(("keys", "message"), [({}, "needs the key axis"), ({"axis": [0, 0, 0]}, "no direction")])
def test_a_hinge_needs_an_axis(keys, message):
    with pytest.raises(coop.InputError, match=message):
        coop.load_scenario("panel_three", {"robots[0].grasp": {"type": "hinge", **keys}})


SPRING = {"type": "compliant", "stiffness": [900.0, 2500.0, 6000.0], "angular_stiffness": [20.0, 45.0, 70.0]}


@pytest.mark.usefixtures("motion_only")
def test_each_axis_has_its_own_frequency_and_damping(tmp_path):
    """The tool is yawed by a right angle, so the grasp frame's x is the world's y."""
    grasp = SPRING | {"damping": [1.0, 2.0, 3.0], "angular_damping": 0.0}
    turned = {"robots[0].tool_rpy": [0.0, 0.0, np.pi / 2]}
    scenario = on_posts(tmp_path, {0.0: grasp}, {"mass": MASS, "inertia": INERTIA}, 1.5, **turned)
    squares = [900 / MASS, 2500 / MASS, 6000 / MASS, 45 / INERTIA[0], 20 / INERTIA[1], 70 / INERTIA[2]]
    assert 2 * np.pi * coop.modes(scenario).frequencies == pytest.approx(np.sort(np.sqrt(squares)))

    push = {"on": "object", "force": [1.0, 1.0, MASS * G]}
    result = coop.simulate(scenario.replace({"plant.pushes": [push]}), controller=Unpowered)
    for axis, (k, c) in enumerate([(2500.0, 2.0), (900.0, 1.0)]):
        decay = c / (2 * MASS)
        omega = np.sqrt(k / MASS - decay**2)
        swing = np.exp(-decay * result.t) * (np.cos(omega * result.t) + decay / omega * np.sin(omega * result.t))
        assert k * result.object_position[:, axis] == pytest.approx(1 - swing, abs=5e-3)


def test_unequal_springs_conserve_energy_in_large_motions(tmp_path):
    body = {"mass": MASS, "inertia": INERTIA, "position": [0.25, 0.2, HEIGHT - 0.1]}
    result = hang(tmp_path, {0.0: SPRING | {"damping": 0.0}}, body, 1.0, **{"simulation.tolerance": 1e-9})
    (grasp,) = coop.Team(result.scenario).grasps
    energies = []
    for k in range(0, len(result.t), 10):
        state = result.state(k)
        R = state.rotation
        gap = np.r_[R.T @ ([0, 0, HEIGHT] - state.position) - grasp.position, pin.log3(R.T)]
        spin = R.T @ state.twist[3:]
        kinetic = MASS * state.twist[:3] @ state.twist[:3] + spin @ (INERTIA * spin)
        energies.append((kinetic + gap @ (grasp.stiffness * gap)) / 2 + MASS * G * state.position[2])
    assert np.abs(result.error[:, 3:]).max() > 0.4
    assert np.ptp(energies) < 1e-5
