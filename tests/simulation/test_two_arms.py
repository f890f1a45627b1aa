"""Robots that are trees, against Pinocchio's own reading of their files, MuJoCo and the conservation of energy."""

import json

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.simulation.simulator import Simulator
from coop.studies.run import collect
from coop.verification.verify import verify
from coop.views.report import write_report
from coop.views.signals import write_csv
from tests.support import BASE, ROBOT_DATA, Unpowered, closed_form, moving_state, random_urdf, words

TIAGO = ROBOT_DATA / "tiago_description/robots/tiago_dual.urdf"


def random_tree(path, random, torso, arms):
    """Arms of random joints, each from a random place on a shared torso. The joints are written in a random order."""
    links, joints, tools = ['<link name="t0"/>'], [], []

    def grow(prefix, parent, count):
        for i in range(1, count + 1):
            origin = f'<origin xyz="{words(random.uniform(-0.3, 0.3, 3))}" rpy="{words(random.uniform(-3, 3, 3))}"/>'
            axis, kind = random.normal(size=3), random.choice(["revolute", "prismatic"], p=[0.8, 0.2])
            links.append(
                f'<link name="{prefix}{i}"><inertial>{origin}<mass value="{random.uniform(1, 5)}"/>'
                '<inertia ixx="0.06" iyy="0.07" izz="0.08" ixy="0.002" ixz="0" iyz="0.003"/></inertial></link>'
            )
            joints.append(
                f'<joint name="j{prefix}{i}" type="{kind}"><parent link="{parent}"/><child link="{prefix}{i}"/>{origin}'
                f'<axis xyz="{words(axis / np.linalg.norm(axis))}"/>'
                '<limit lower="-99" upper="99" effort="0" velocity="0"/></joint>'
            )
            parent = f"{prefix}{i}"
        return parent

    grow("t", "t0", torso)
    for prefix, count in zip("abc", arms):
        tools.append(grow(prefix, f"t{random.integers(max(torso - 1, 0), torso + 1)}", count))
    path.write_text(f'<robot name="tree">{"".join(links)}{"".join(random.permutation(joints))}</robot>')
    names = [joint.split('"')[1] for joint in joints]
    start = dict(zip(names, random.uniform(-1, 1, len(names))))
    return {"model": str(path), "arms": [{"name": tool[0], "tool": tool} for tool in tools], "joints": start}


def tree_team(folder, seed, torso=2, arms=(7, 7), base="planar", partner=False):
    random = np.random.default_rng(seed)
    robots = [{**random_tree(folder / "tree.urdf", random, torso, arms), "base": {**BASE, "type": base}}]
    if partner:
        robots.append({**random_urdf(folder / "chain.urdf", random, 7), "base": {**BASE, "pose": [0.5, 0.3, 1.0]}})
    body = {"mass": 6.0, "inertia": [0.9, 0.7, 0.5, 0.05, -0.02, 0.03]}
    return coop.load_scenario({"duration": 1.0, "object": body, "robots": robots})


def newton_euler_residual(result, robot=0):
    """The largest force that is left over on a robot's joints, by a model that Pinocchio reads from the file."""
    spec = result.scenario.robots[robot]
    base, mount = pin.JointModelComposite(3), pin.SE3(np.eye(3), np.array(spec.base.mount))
    for joint in (pin.JointModelPX(), pin.JointModelPY(), pin.JointModelRZ()):
        base.addJoint(joint)
    model = pin.buildModelFromUrdf(spec.model, base)
    for j in range(2, model.njoints):
        model.jointPlacements[j] = (
            mount * model.jointPlacements[j] if model.parents[j] == 1 else model.jointPlacements[j]
        )
    model.inertias[1] = model.inertias[1].se3Action(mount)
    if spec.base.mass:
        lift = pin.SE3(np.eye(3), np.array([0, 0, spec.base.size[2] / 2]))
        model.inertias[1] += pin.Inertia.FromBox(spec.base.mass, *spec.base.size).se3Action(lift)
    place = {"base_x": 0, "base_y": 1, "base_yaw": 2} | {n: j.idx_v for n, j in zip(model.names, model.joints)}
    own = [i for i, name in enumerate(result.joint_names) if name.startswith(f"{spec.name}/")]
    rows, data, worst = [place[result.joint_names[i].partition("/")[2]] for i in own], model.createData(), 0.0
    for k in range(0, len(result.t), 10):
        q, v, a = np.zeros((3, model.nv))
        q[[place[name] for name in spec.joints]] = list(spec.joints.values())
        q[rows], v[rows], a[rows] = result.q[k, own], result.v[k, own], result.a[k, own]
        q = pin.integrate(model, pin.neutral(model), q)
        torque = pin.rnea(model, data, q, v, a) + model.damping * v
        for arm in spec.arms:
            J = pin.computeFrameJacobian(model, data, q, model.getFrameId(arm.tool), pin.LOCAL_WORLD_ALIGNED)
            torque += J.T @ result.wrench[k, list(result.grasp_names).index(f"{spec.name}/{arm.name}")]
        left = torque[rows] - result.tau[k, own]
        if spec.base.type == "differential":
            left[:2] = left[:2] @ [np.cos(result.q[k, own[2]]), np.sin(result.q[k, own[2]])]
        worst = max(worst, np.abs(left).max())
    return worst


def object_residual(result):
    team, worst = coop.Team(result.scenario), 0.0
    for k in range(0, len(result.t), 10):
        R, spin, (a, alpha) = (
            result.state(k).rotation,
            result.object_twist[k, 3:],
            np.split(result.object_acceleration[k], 2),
        )
        inertia, (force, moment) = R @ team.body.inertia @ R.T, np.hsplit(result.wrench[k], 2)
        moment = moment + np.cross([R @ grasp.position for grasp in team.grasps], force)
        newton = force.sum(axis=0) - team.body.mass * (a + np.array([0, 0, 9.81]))
        worst = max(
            worst, *np.abs(newton), *np.abs(moment.sum(axis=0) - inertia @ alpha - np.cross(spin, inertia @ spin))
        )
    return worst


@pytest.mark.parametrize(
    ("seed", "shape"),
    [
        (1, {}),
        (2, {"base": "fixed", "torso": 0}),
        (3, {"base": "differential", "torso": 1}),
        (4, {"partner": True}),
        (5, {"arms": (7, 8, 7), "torso": 3}),
        (6, {"arms": (4, 3), "torso": 1}),
    ],
)
def test_random_trees_satisfy_newton_and_euler(tmp_path, seed, shape):
    result = coop.simulate(tree_team(tmp_path, seed, **shape).replace({"reference.offset": [0.01, -0.01, 0.005]}))
    assert result.summary.status == "completed"
    assert np.ptp(result.q, axis=0).max() > 1e-3
    assert max(newton_euler_residual(result), object_residual(result)) < 1e-6
    assert result.summary.max_grasp_gap < 1e-7
    if not any("singularity" in warning or "free directions" in warning for warning in result.summary.warnings):
        assert_allclose(result.error[:, :3], closed_form(result.t, 10, 10, [0.01, -0.01, 0.005]), atol=1e-7)


@pytest.mark.parametrize("flexible", [False, True])
def test_unpowered_tree_keeps_its_energy(tmp_path, flexible):
    changes = {"simulation.max_error": 1e3, "simulation.max_angle": 9, "duration": 0.3, "plant.beams_start": "straight"}
    beam = {"length": 0.3, "mass_per_length": 3.0, "stiffness": 2e4, "modes": 1}
    changes |= {"robots[0].beams": dict.fromkeys(("t1", "a2", "b3"), beam)} if flexible else {}
    inertias = {name: {"mass": 1.0, "size": [0.3, 0.3, 0.3]} for name in ("t1", "a2", "b3")}
    simulator = Simulator(build(tree_team(tmp_path, 1).replace(changes | {"robots[0].inertias": inertias}), Unpowered))
    team = simulator.model.team
    simulator.reset(state=moving_state(team, 1))
    simulator.advance()
    result, arms = collect(simulator), team.dynamics()

    def energy(s):
        spin = s.twist[3:] @ s.rotation
        body = (
            team.body.mass * (s.twist[:3] @ s.twist[:3] / 2 + 9.81 * s.position[2])
            + spin @ team.body.inertia @ spin / 2
        )
        return body + arms.energy(np.r_[s.q, s.modes], np.r_[s.v, s.mode_rates])

    assert np.ptp(result.object_position[:, 2]) > 0.1
    assert (result.summary.peak_deflection > 1e-6) == flexible
    assert np.ptp([energy(result.state(k)) for k in range(len(result.t))]) < 1e-5
    random = np.random.default_rng(0)
    (q, v, a), wrench = random.normal(size=(3, len(arms.names))) * 0.01, random.normal(size=12)
    assert_allclose(arms.forward_dynamics(q, v, arms.inverse_dynamics(q, v, a, wrench), wrench), a, atol=1e-7)


@pytest.mark.parametrize("law", ["backstepping", "impedance", "adaptive", "decentralised", "qp"])
def test_every_law_carries_the_box(law):
    result = coop.simulate(coop.load_scenario("two_arm_carry", {"controller.type": law}))
    assert result.summary.max_error < 1e-4
    assert result.summary.warnings == []
    assert list(result.grasp_names) == ["robot/left", "robot/right"]
    assert_allclose(np.linalg.norm(result.internal_wrench[-1, :, :3], axis=1), 20, rtol=1e-3)


@pytest.mark.usefixtures("motion_only")
def test_joint_pd_and_open_loop_take_two_arms():
    held = coop.load_scenario("two_arm_carry", {"reference.type": "hold", "duration": 0.1})
    assert coop.simulate(held.replace({"controller.type": "joint_pd"})).summary.max_error < 0.01
    assert coop.simulate(held.replace({"controller.type": "open_loop"})).object_twist[-1, 2] < -0.5


@pytest.mark.usefixtures("motion_only")
def test_tiago_carries_with_a_torso_that_both_arms_share():
    bent = {"1": -0.4, "2": 0.3, "3": 1.5, "4": 1.6, "5": -1.5, "6": 0.8, "7": 0.0}
    joints = {f"arm_{side}_{n}_joint": q for side in ("left", "right") for n, q in bent.items()}
    robot = {
        "name": "tiago",
        "model": TIAGO,
        "joints": joints | {"torso_lift_joint": 0.15, "head_1_joint": 0.5},
        "base": {"type": "differential"},
        "arms": [{"name": side, "tool": f"arm_{side}_tool_link"} for side in ("left", "right")],
    }
    reference = {"type": "waypoints", "times": [2.5], "positions": [[0.5, 0.0, 0.08]]}
    body = {"mass": 2.0, "size": [0.2, 0.3, 0.2]}
    result = coop.simulate(
        coop.load_scenario({"duration": 3, "object": body, "robots": [robot], "reference": reference})
    )
    assert list(result.joint_names).count("tiago/torso_lift_joint") == 1
    assert len(result.joint_names) == 3 + 1 + 14
    assert result.summary.max_error < 1e-6
    assert max(newton_euler_residual(result), object_residual(result)) < 1e-6
    assert result.summary.max_grasp_gap < 1e-7


@pytest.mark.usefixtures("motion_only")
def test_a_free_arm_keeps_its_posture_and_a_released_one_leaves_the_load_to_the_other():
    scenario = coop.load_scenario("two_arm_carry", {"object.mass": 1.0})
    result = coop.simulate(scenario.replace({"robots[0].arms[right].grasp": {"type": "free"}}))
    right = np.char.find(result.joint_names, "/right_") >= 0
    assert np.ptp(result.q[:, right], axis=0).max() < 1e-7
    assert not result.wrench[:, 1].any()
    assert result.summary.max_error < 1e-7
    result = coop.simulate(scenario.replace({"robots[0].arms[right].grasp.release_time": 1.0}))
    assert result.wrench[50, 1, 2] > 4
    assert_allclose(result.wrench[-1, :, 2], [9.81, 0], atol=1e-4)
    assert result.summary.max_error < 1e-7


@pytest.mark.no_cover
def test_two_arms_in_every_analysis_and_view(cli, tmp_path):
    push = {"on": "robot/left", "force": [0, 0, 10], "start": 0.3, "end": 0.6}
    scenario = coop.load_scenario("two_arm_carry", {"duration": 1.0, "plant.pushes": [push]})
    checked = verify(scenario)
    assert checked.passed
    assert {check.witness for check in checked.checks} >= {"MuJoCo", "Pinocchio, constrained dynamics"}
    poles = coop.stability(scenario, 0.0)
    assert_allclose(poles.poles[np.array(poles.kinds) == "object"].real, [-10] * 12, rtol=1e-3)
    assert poles.kinds.count("self-motion") == 2 * (18 - 12)
    model = mujoco.MjModel.from_xml_path(
        str(tmp_path / json.loads(cli("export", "two_arm_carry", "--json").stdout)["file"])
    )
    assert (model.neq, model.nu) == (2, 18)
    assert coop.Team(scenario).coupling().jacobian.shape == (12, 18)
    assert write_report(checked.result, tmp_path / "page")[-1].exists()
    write_csv(checked.result, tmp_path / "signals.csv")
    assert "robot/right/wrench/fz" in (tmp_path / "signals.csv").read_text().partition("\n")[0]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"robots[0].tool": "left_tool"}, "no tool or grasp of its own"),
        ({"robots[0].arms[1].tool": "left_tool"}, "another arm"),
        ({"robots[0].arms[1].name": "left"}, "a name of its own"),
        ({"robots[0].joints.elbow": 1}, "left_elbow"),
        ({"robots[0].arms[1].grasp.position": [0, -3, 0]}, r"arms\[1\].grasp.position.*unreachable"),
        ({"plant.pushes": [{"on": "robot"}]}, "robot/left"),
        ({"controller.shares": [1, 1, 1]}, "one per arm"),
    ],
)
def test_bad_arms_are_refused_by_name(changes, expected):
    with pytest.raises(coop.InputError, match=expected):
        coop.Team(coop.load_scenario("two_arm_carry", changes))
