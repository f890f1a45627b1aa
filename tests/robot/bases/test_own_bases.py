"""Robots whose files have a base of their own, and arms that are put on such a base."""

from pathlib import Path

import mujoco
import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.geometry.shapes import placement
from coop.views.scene.animation import build_scene
from tests import vehicles
from tests.support import ROBOT_DATA, UR5
from tests.vehicles import EFFORT, RADIUS, SPIN, TRACK, alone, ur5

WHEELS = {"type": "differential"}


def built(robot, changes=None):
    team = coop.Team(alone(robot, changes))
    return team.robots[0], "\n".join(team.warnings)


def on_cart(folder, base=WHEELS, **options):
    return {"model": vehicles.cart(folder, **options), "tool": "arm_tip", "base": base}


def test_wheels_and_their_limits_come_from_the_file(tmp_path):
    robot, said = built(on_cart(tmp_path))
    assert (robot.wheel_radius, robot.track) == pytest.approx((RADIUS, TRACK))
    assert (robot.base.limits.wheel_speed, robot.base.limits.wheel_torque) == (SPIN, EFFORT)
    np.testing.assert_allclose(robot.tool_pose(robot.start).translation, [0.6, 0, 0.6])
    assert said.count("\n") == 0 and "outline of 0.5 × 0.4 m is assumed" in said
    robot, said = built(on_cart(tmp_path, {"type": "planar"}))
    assert robot.base.limits.speed == pytest.approx(RADIUS * SPIN) and '"differential" makes it roll' in said


def test_written_keys_win(tmp_path):
    keys = {"wheel_radius": 0.2, "track": 0.7, "size": [1.0, 0.9, 0.3], "speed_limit": 3.0}
    robot, said = built(on_cart(tmp_path, WHEELS | keys))
    assert (robot.wheel_radius, robot.track, robot.base.limits.wheel_speed, said) == (0.2, 0.7, np.inf, "")
    np.testing.assert_allclose(np.ptp(robot.base.footprint, axis=0), [1.0, 0.7])


def test_a_written_mount_wins_even_if_it_is_zero(tmp_path):
    unwritten = alone({"model": vehicles.rover(tmp_path), "tool": "top_plate_link"})
    written, indexed = (unwritten.replace({f"robots[0].base.mount{k}": x}) for k, x in (("", [0, 0, 0]), ("[2]", 0.5)))
    assert written.robots != unwritten.robots
    for scenario, height in ((unwritten, 0.38), (written, 0.25), (indexed, 0.75)):
        (tmp_path / "again.toml").write_text(scenario.to_toml())
        robot = coop.Team(coop.load_scenario(tmp_path / "again.toml")).robots[0]
        assert robot.tool_pose(robot.start).translation[2] == pytest.approx(height)


def test_a_caster_is_not_driven_but_is_stood_on(tmp_path):
    robot, said = built(on_cart(tmp_path, casters=True))
    assert (robot.wheel_radius, robot.track, said) == (pytest.approx(RADIUS), pytest.approx(TRACK), "")
    assert sorted(robot.base.footprint.round(9).tolist()) == [[-0.3, 0], [0, -0.2], [0, 0.2]]


@pytest.mark.parametrize("sideways", [False, True])
def test_the_base_frame_is_on_the_axle(tmp_path, sideways):
    robot, said = built(on_cart(tmp_path, axle=0.1, sideways=sideways))
    hubs = np.array([robot.frames[name][1][:3, 3] for name in "ab"])
    np.testing.assert_allclose(np.abs(hubs), [[0, TRACK / 2, RADIUS]] * 2, atol=1e-9)
    assert "middle of its axle" in said


def test_tiago_as_shipped():
    """PAL's controller has a radius of 0.0985 m and a separation of 0.4044 m, and its base drives at 1 m/s.

    The file has casters at x = 0.1695 and −0.1735, whose wheels trail by 0.016 m.
    """
    model = ROBOT_DATA / "tiago_description/robots/tiago.urdf"
    robot, _ = built({"model": str(model), "tool": "arm_tool_link", "base": WHEELS})
    assert (robot.wheel_radius, robot.track) == pytest.approx((0.0985, 0.4044))
    assert robot.base.limits.wheel_speed * robot.wheel_radius == pytest.approx(1.0)
    np.testing.assert_allclose(np.ptp(robot.base.footprint, axis=0), [0.1695 + 0.1735 + 0.016, 0.4044], atol=1e-3)


def test_an_unchecked_footprint_is_named():
    assert "tipping over is not checked" in built(ur5())[1]
    assert built(ur5(base={"type": "fixed"}))[1].count("tipping") == 0


def test_own_slides_are_the_base(tmp_path):
    path, q = vehicles.slider(tmp_path), np.array([1.0, -2.0, 0.7, 0.3, -0.5])
    robot, _ = built({"model": path})
    assert robot.names == ["base_x", "base_y", "base_yaw", "lift", "bend"]
    assert (robot.lower[1], robot.upper[1]) == pytest.approx((-5.8, 4.2))
    model = mujoco.MjModel.from_xml_path(path)
    data, to_file = mujoco.MjData(model), np.eye(5)[[1, 0, 2, 3, 4]] * [1, -1, 1, 1, 1]
    data.qpos[:] = to_file @ (q - [0.3, 0.2, 0, 0, 0])
    mujoco.mj_forward(model, data)
    M = np.zeros((5, 5))
    for row, unit in zip(M, np.eye(5)):
        mujoco.mj_mulM(model, data, row, unit)
    np.testing.assert_allclose(robot.tool_pose(q).translation, data.site("tool").xpos, atol=1e-12)
    np.testing.assert_allclose(
        coop.Team(alone({"model": path})).dynamics().mass_matrix(q), to_file.T @ M @ to_file, atol=1e-9
    )
    np.testing.assert_array_equal(built({"model": path, "q": q.tolist()})[0].start, q)
    assert built({"model": path, "base": {"type": "fixed"}})[0].names[:3] == ["side", "along", "turn"]
    with pytest.raises(coop.InputError, match=r"base\.pose places"):
        built({"model": path, "joints": {"along": 1.0}})


def test_a_gantry_stays_an_arm(tmp_path):
    parts, links = [vehicles.link("l0"), vehicles.link("tool")], ["l0", "l1", "l2", "l3"]
    for parent, child, kind, axis in zip(
        links, links[1:], ("prismatic",) * 2 + ("revolute",), ("1 0 0", "0 1 0", "0 0 1")
    ):
        parts += [
            vehicles.link(child, 5.0),
            vehicles.joint(child, kind, parent, child, "0 0 0", axis, 'lower="-1" upper="1"'),
        ]
    path = vehicles.write(tmp_path / "gantry.urdf", *parts, vehicles.joint("end", "fixed", "l3", "tool"))
    assert built({"model": path, "base": {"mass": 50.0}})[0].size == 6


@pytest.mark.parametrize("footprint", [True, False])
def test_arm_on_a_base_file_is_pinocchios_appended_model(tmp_path, footprint):
    """Both files have a `base_link`."""
    mount, grasp = ([0.1, -0.05, 0.02], [0.1, 0.2, 0.9]), ([0.01, 0.02, 0.15], [0.3, -0.2, 0.5])
    base = {
        "model": vehicles.rover(tmp_path, footprint),
        "link": "top_plate_link",
        "mount": mount[0],
        "mount_rpy": mount[1],
    }
    team = coop.Team(alone(ur5(base=base, tool_offset=grasp[0], tool_rpy=grasp[1])))
    root = pin.JointModelComposite(3)
    for joint in (pin.JointModelPX(), pin.JointModelPY(), pin.JointModelRZ()):
        root.addJoint(joint)
    text = (tmp_path / "rover.urdf").read_text().replace("continuous", "fixed").replace("base_link", "body")
    text = (
        text.replace("<limit />", "")
        .replace("<origin />", "")
        .replace("<inertia ", '<inertia ixy="0" ixz="0" iyz="0" ')
    )
    rover = pin.buildModelFromXML(text, root)
    model = pin.appendModel(
        rover, pin.buildModelFromUrdf(str(UR5)), rover.getFrameId(base["link"]), pin.SE3(placement(*mount))
    )
    data, q = model.createData(), np.random.default_rng(0).normal(size=9)
    pin.framesForwardKinematics(model, data, q)
    wanted = placement((0, 0, 0.13)) @ data.oMf[model.getFrameId("tool0")].homogeneous @ placement(*grasp)
    position, rotation = team.dynamics().tool_pose(q)
    np.testing.assert_allclose(np.column_stack([rotation, position]), wanted[:3], atol=1e-9)
    np.testing.assert_allclose(team.dynamics().mass_matrix(q), pin.crba(model, data, q), atol=1e-9)


def test_the_place_of_an_arm_is_assumed_aloud_or_refused(tmp_path):
    rover = vehicles.rover(tmp_path)
    assert "assumed to stand on the link 'top_plate_link'" in built(ur5(base={"model": rover}))[1]
    robot, said = built(ur5(base={"model": vehicles.slider(tmp_path), "link": "deck", "mount": [0, 0, 0.23]}))
    assert robot.size == 9 and "assumed to stand" not in said
    for base, words in (({"model": rover, "link": "top"}, "top_plate_link"), ({"link": "top"}, "not given")):
        with pytest.raises(coop.InputError, match=words):
            built(ur5(base=base))
    with pytest.raises(coop.InputError, match=r"base\.model"):
        coop.derive("rr", changes={"base.model": rover})


@pytest.mark.usefixtures("motion_only")
def test_tip_margin_is_to_the_wheels(tmp_path):
    """At rest, the centre of pressure is under the centre of mass."""
    scenario = alone(ur5(base={"model": vehicles.rover(tmp_path), "pose": [1.0, 2.0, 0.7]}), {"duration": 0.02})
    robot = coop.Team(scenario).robots[0]
    x, y, _ = pin.centerOfMass(robot.model, robot.model.createData(), np.r_[0, 0, 0, vehicles.READY])
    assert coop.simulate(scenario).summary.min_tip_margin == pytest.approx(min(0.25 - abs(x), 0.3 - abs(y)))


def test_each_arm_has_its_own_grasp_frame(tmp_path):
    arms = [{"tool": "arm_tip", "tool_offset": [0.1, 0, 0]}, {"tool": "other_tip", "tool_rpy": [0, 0, 1.0]}]
    table = {"model": vehicles.cart(tmp_path), "arms": arms, "base": WHEELS}
    robot, _ = built(table)
    np.testing.assert_allclose(robot.tool_pose(robot.start, 0).homogeneous, placement((0.7, 0, 0.6)))
    np.testing.assert_allclose(robot.tool_pose(robot.start, 1).homogeneous, placement((0.6, 0.2, 0.6), (0, 0, 1)))
    with pytest.raises(coop.InputError, match="give them in its arms"):
        built(table | {"tool_offset": [0, 0, 1]})


def test_a_result_keeps_its_base_and_draws_its_wheels_rolling(tmp_path):
    vehicles.rover(tmp_path)
    (tmp_path / "s.toml").write_text(
        'duration = 0.2\nreference = { type = "joints", polynomials.base_x = [0.0, 1.0] }\n'
        '[[robots]]\nmodel = "rr"\nbase = { type = "differential", model = "rover.urdf" }\n'
    )
    coop.simulate(tmp_path / "s.toml").save(tmp_path / "out")
    (tmp_path / "rover.urdf").unlink()
    result = coop.load_result(tmp_path / "out")
    wheels = [actor for actor in build_scene(result, np.array([0, len(result.t) - 1])).actors if "wheel" in actor.name]
    assert len(wheels) == 4
    for wheel in wheels:
        assert wheel.motion.position[:, 2] == pytest.approx(0.16)
        np.testing.assert_allclose(wheel.motion.rotation[1].as_rotvec(), [0, 0.2 / 0.16, 0], atol=1e-4)


@pytest.mark.parametrize("kind", ['"fixed"', '"revolute"'])
def test_wheels_that_are_fixed_or_have_a_range(tmp_path, kind):
    path = Path(vehicles.rover(tmp_path, footprint=False))
    path.write_text(
        path.read_text().replace('"continuous"', kind).replace("<limit />", '<limit lower="-3.14" upper="3.14"/>')
    )
    robot, _ = built(ur5(base=WHEELS | {"model": str(path)}))
    assert (robot.wheel_radius, robot.track, robot.base.X_BR[2, 3]) == pytest.approx((0.16, 0.6, 0.13))


def test_a_mesh_of_the_base_that_cannot_be_read_is_named(tmp_path):
    robot = on_cart(tmp_path)
    path = Path(robot["model"])
    path.write_text(
        path.read_text().replace('name="a" type', 'name="wheel_a" type').replace('name="b" type', 'name="wheel_b" type')
    )
    (tmp_path / "tyre.stl").write_text("damaged")
    robot, said = built(robot)
    assert "without tyre.stl" in said and robot.wheel_radius == pytest.approx(RADIUS)
