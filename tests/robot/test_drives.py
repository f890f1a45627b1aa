"""What a description can say of a joint: springs, friction, ranges of torque, locks, and all these on mimic joints."""

import dataclasses

import mujoco
import numpy as np
import pytest

import coop
from coop.geometry.shapes import Shape, placement
from coop.robot import loading
from coop.robot.description import Description, Joint, JointDrive, Mimic, RobotLink
from coop.verification import pinocchio_check
from coop.views.scene.appearance import MeshReader
from coop.views.scene.meshes import corners
from tests.support import Unpowered

Y = np.array([0.0, 1.0, 0.0])
FIRST = JointDrive(armature=0.1, stiffness=6.0, spring_reference=0.3, file_damping=0.4)
SECOND = JointDrive(armature=0.05, stiffness=2.0, spring_reference=-0.4, file_damping=0.2)
MJCF = """<mujoco><compiler angle="radian"/><option timestep="2e-5" integrator="RK4"/><worldbody>
<body><joint name="j1" axis="0 1 0" armature="0.1" stiffness="6" springref="0.3" damping="{0}"/>
<inertial pos="0.25 0 0" mass="2" diaginertia="0.01 0.01 0.01"/>
<body pos="0.5 0 0"><joint name="j2" axis="0 1 0" armature="0.05" stiffness="2" springref="-0.4" damping="{1}"/>
<inertial pos="0.2 0 0" mass="1" diaginertia="0.01 0.01 0.01"/></body></body></worldbody>
<equality><joint joint1="j2" joint2="j1" polycoef="0.1 -1.5 0 0 0" active="{2}" solref="4e-5 1"
 solimp="0.9999 0.9999 0.001"/></equality></mujoco>"""


@pytest.fixture
def pendulum(monkeypatch):
    """Makes scenarios of a double pendulum, whose two joints have the given fields."""

    def scenario(first, second, **changes):
        links = [RobotLink("root"), RobotLink("tool")] + [
            RobotLink(name, mass, np.array([x, 0, 0]), 0.01 * np.eye(3))
            for name, mass, x in (("a", 2, 0.25), ("b", 1, 0.2))
        ]
        joints = [
            Joint("j1", "revolute", "root", "a", np.eye(4), Y, **first),
            Joint("j2", "revolute", "a", "b", placement((0.5, 0, 0)), Y, **second),
            Joint("end", "fixed", "b", "tool", placement((0.4, 0, 0))),
        ]
        description = Description({link.name: link for link in links}, joints)
        monkeypatch.setattr(loading, "read_description", lambda *_, **__: description)
        table = {"duration": 0.5, "robots": [{"name": "r", "model": "rr", "base": {"type": "fixed"}}]}
        return coop.load_scenario(table, {"simulation.max_error": 100.0, **changes})

    return scenario


@pytest.mark.parametrize("friction", [False, True])
@pytest.mark.parametrize("mimic", [None, Mimic("j1", -1.5, 0.1)])
def test_fall_with_springs_armature_and_damping_is_mujocos(pendulum, mimic, friction):
    scenario = pendulum({"drive": FIRST}, {"drive": SECOND, "mimic": mimic}, **{"plant.joint_friction": friction})
    result = coop.simulate(scenario, controller=Unpowered)
    model = mujoco.MjModel.from_xml_string(MJCF.format(0.4 * friction, 0.2 * friction, str(bool(mimic)).lower()))
    data = mujoco.MjData(model)
    data.qpos[1] = 0.1 * bool(mimic)
    mujoco.mj_step(model, data, 25_000)
    np.testing.assert_allclose(result.q[-1], data.qpos[: result.q.shape[1]], atol=1e-5)
    left_out = [warning for warning in result.summary.warnings if "r/j1, r/j2 are left out" in warning]
    assert len(left_out) == (not friction)
    for instant in pinocchio_check.instants(result, np.array([10, 40])):
        assert np.abs(pinocchio_check.imbalance(result, instant)).max() < 1e-9
    if not friction:
        arm = coop.Team(scenario).dynamics()
        assert np.ptp([arm.energy(q, v) for q, v in zip(result.q, result.v)]) < 1e-6
        np.testing.assert_allclose(arm.forward_dynamics(result.q[30], result.v[30], 0.0), result.a[30], atol=1e-9)
        np.testing.assert_allclose(arm.inverse_dynamics(result.q[30], result.v[30], result.a[30]), 0, atol=1e-9)


@pytest.mark.usefixtures("motion_only")
def test_followers_dry_friction_counts_through_its_gear(pendulum):
    follower = {"drive": JointDrive(file_friction=0.5), "mimic": Mimic("j1", -2.0, 0.0)}
    by_file = coop.simulate(pendulum({}, follower, **{"plant.joint_friction": True}), controller=Unpowered)
    by_key = coop.simulate(pendulum({}, follower, **{"plant.coulomb_friction": 1.0}), controller=Unpowered)
    np.testing.assert_array_equal(by_file.q, by_key.q)


def test_locked_joint_has_no_coordinate(pendulum):
    robot = coop.Team(pendulum({}, {"locked_at": np.pi / 2})).robots[0]
    assert robot.names == ["j1"]
    np.testing.assert_allclose(robot.tool_pose(np.zeros(1)).translation, [0.5, 0, -0.4], atol=1e-12)
    with pytest.raises(coop.InputError, match="file locks this joint"):
        coop.Team(pendulum({}, {"locked_at": 0.0}, **{"robots[0].joints.j2": 1.0}))


@pytest.mark.no_cover
def test_one_sided_torque_range_is_reported_clipped_and_kept(pendulum):
    """Holding it level takes −9.81 (2 · 0.25 + 1 · 0.7) = −11.77 N·m."""
    joints = {"torque_limit": 50.0, "torque_range": (-5.0, 50.0)}, {"locked_at": 0.0}
    free = coop.simulate(pendulum(*joints)).summary
    assert free.warnings == ["r/j1 passes its lower torque limit of -5 N·m at t = 0.000 s, and reaches -11.77"]
    clipped = coop.simulate(pendulum(*joints, **{"plant.saturation": True}))
    assert clipped.tau.min() == -5 and "saturates at its lower torque limit of -5" in clipped.summary.warnings[0]
    keys = {"object": {"mass": 0.1, "size": [0.1] * 3}, "controller.type": "qp", "duration": 0.1}
    kept = coop.simulate(pendulum(*joints, **keys, **{"simulation.judge": False}))
    assert kept.tau.min() == pytest.approx(-5) and not kept.summary.limit_violations
    assert not coop.simulate(pendulum(*joints, **{"robots[0].torque_limits": 20.0})).summary.warnings


def test_capsule_is_drawn_with_its_caps():
    shape = Shape("capsule", (0.2, 0.2, 1.0), np.eye(4))
    for turn, size in ((0, [0.2, 0.2, 1.2]), (np.pi / 2, [1.2, 0.2, 0.2])):
        parts = MeshReader(1000).parts(dataclasses.replace(shape, placement=placement(rpy=(0, turn, 0))), (1, 1, 1, 1))
        np.testing.assert_allclose(np.ptp(corners(parts), axis=0), size, atol=1e-9)
