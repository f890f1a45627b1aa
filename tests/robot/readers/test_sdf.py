"""SDF robots, against closed forms and against Pinocchio's reading of the same robot as URDF."""

import math
import shutil

import numpy as np
import pinocchio as pin
import pytest

import coop
from coop.geometry.shapes import placement
from coop.robot.readers.formats import read_description
from tests.support import ROOT, random_urdf, words

ARM = ROOT / "tests/faults/files/sdf_model"
MASS = "<inertial><mass>2</mass><inertia><ixx>.1</ixx><iyy>.1</iyy><izz>.1</izz></inertia></inertial>"
MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
QUARTER = math.pi / 2


def write(path, body, version="1.9"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<sdf version="{version}"><model name="{path.stem}">{body}</model></sdf>')
    return str(path)


def link(name, more=""):
    return f'<link name="{name}">{MASS}{more}</link>'


def joint(name, parent, child, more="", kind="revolute"):
    return f'<joint name="{name}" type="{kind}"><parent>{parent}</parent><child>{child}</child>{more}</joint>'


def pose(X, relative_to=""):
    numbers = words(pin.SE3ToXYZQUAT(X))
    return f'<pose relative_to="{relative_to}" rotation_format="quat_xyzw">{numbers}</pose>'


def pose_of(description, name, q=0.0):
    X = np.eye(4)
    for step in description.chain(name):
        X = X @ step.placement_at(q)
    return X


def pendulum(tmp_path, in_joint="", in_link="", version="1.9"):
    body = link("a") + link("b", in_link) + joint("j", "a", "b", in_joint)
    return read_description(write(tmp_path / "r.sdf", body, version))


@pytest.mark.usefixtures("motion_only")
def test_a_link_that_is_offset_from_its_joint_is_held_and_its_result_runs_again(tmp_path):
    shutil.copytree(ARM, tmp_path / "in")
    result = coop.simulate(coop.load_scenario(tmp_path / "in/s.toml", {"simulation.judge": False}))
    assert np.abs(result["tau"]) == pytest.approx(2 * 9.81 * 0.3)
    result.save(tmp_path / "out")
    shutil.rmtree(tmp_path / "in")
    again = coop.simulate(coop.load_scenario(tmp_path / "out/as_run/scenario.toml"))
    assert np.array_equal(again["tau"], result["tau"])


def scrambled(model, random):
    """Pinocchio's model as SDF, with each link's and joint's frame anywhere, and placed relative to any other."""

    def anywhere():
        return pin.SE3(placement(random.normal(size=3), random.normal(size=3)))

    data = model.createData()
    pin.computeJointJacobians(model, data, pin.neutral(model))
    frames = {"__model__": pin.SE3.Identity()}

    def placed(name, X):
        other = random.choice(list(frames))
        frames[name] = X
        return pose(frames[other].inverse() * X, other)

    parts = [link("l0", placed("l0", anywhere()))]
    for i in range(1, model.njoints):
        X_WL = anywhere()
        body = model.inertias[i]
        X_LC = X_WL.inverse() * data.oMi[i] * pin.SE3(np.eye(3), body.lever)
        entries = [f"<{key}>{value}</{key}>" for key, value in zip(MOMENTS, body.inertia[np.triu_indices(3)])]
        inertial = f"<inertial>{pose(X_LC)}<mass>{body.mass}</mass><inertia>{''.join(entries)}</inertia></inertial>"
        parts.append(f'<link name="l{i}">{placed(f"l{i}", X_WL)}{inertial}</link>')
        slide, turn = np.split(data.J[:, i - 1], 2)
        other = random.choice(list(frames))
        axis = frames[other].rotation.T @ (turn if turn.any() else slide)
        more = placed(f"j{i}", pin.SE3(anywhere().rotation, data.oMi[i].translation))
        more += f'<axis><xyz expressed_in="{other}">{words(axis)}</xyz></axis>'
        parts.append(joint(f"j{i}", f"l{i - 1}", f"l{i}", more, "revolute" if turn.any() else "prismatic"))
    return "".join(random.permutation(parts))


@pytest.mark.parametrize("seed", range(3))
def test_it_gives_the_torques_of_its_urdf(tmp_path, seed):
    random = np.random.default_rng(seed)
    random_urdf(tmp_path / "r.urdf", random, 6)
    theirs = pin.buildModelFromXML((tmp_path / "r.urdf").read_text().replace("continuous", "revolute"))
    robot = {"model": write(tmp_path / "r.sdf", scrambled(theirs, random)), "tool": "l6", "base": {"type": "fixed"}}
    ours = coop.Team(coop.load_scenario({"duration": 1.0, "robots": [robot]})).robots[0].model
    motion = random.normal(size=(3, 6))
    expected = pin.rnea(theirs, theirs.createData(), *motion)
    assert pin.rnea(ours, ours.createData(), *motion) == pytest.approx(expected, abs=1e-9)


def test_a_frame_moves_with_what_it_is_attached_to_and_is_placed_by_what_it_is_relative_to(tmp_path):
    body = link("a") + link("b", "<pose>1 0 0 0 0 0</pose>") + joint("j", "a", "b", "<pose>-1 0 0 0 0 0</pose>")
    body += '<frame name="tip" attached_to="j"><pose relative_to="mark">0 1 0 0 0 0</pose></frame>'
    body += '<frame name="mark"><pose degrees="true">3 0 0 0 0 90</pose></frame>'
    found = read_description(write(tmp_path / "r.sdf", body))
    assert pose_of(found, "b", QUARTER)[:3, 3] == pytest.approx([0, 1, 0])
    assert pose_of(found, "tip", QUARTER)[:3, 3] == pytest.approx([0, 2, 0])
    assert pose_of(found, "mark", QUARTER)[:3, 3] == pytest.approx([3, 0, 0])
    assert not found.warnings


@pytest.mark.parametrize(
    ("version", "more", "axis"),
    [
        ("1.4", "", [0, -1, 0]),
        ("1.5", "", [1, 0, 0]),
        ("1.6", "<use_parent_model_frame>1</use_parent_model_frame>", [0, -1, 0]),
        ("1.10", "", [1, 0, 0]),
    ],
)
def test_the_frame_of_an_axis_depends_on_the_version(tmp_path, version, more, axis):
    found = pendulum(tmp_path, f"<axis><xyz>1 0 0</xyz>{more}</axis>", f"<pose>0 0 0 0 0 {QUARTER}</pose>", version)
    assert found.joints[0].axis == pytest.approx(axis)


@pytest.mark.parametrize(("merge", "prefix"), [("false", "hand::"), ("true", "")])
def test_an_included_model_is_placed_by_its_placement_frame(tmp_path, merge, prefix):
    gripper = link("palm", "<pose>0 0 0.5 0 0 0</pose>") + '<frame name="mount"><pose>0 0 0.4 0 0 0</pose></frame>'
    write(tmp_path / "models/gripper/new.sdf", "<pose>9 9 9 0 0 0</pose>" + gripper)
    config = '<model><sdf version="1.10">new.sdf</sdf><sdf version="1.9">old.sdf</sdf></model>'
    (tmp_path / "models/gripper/model.config").write_text(config)
    body = link("a") + link("b", "<pose>1 0 0 0 0 0</pose>") + joint("j", "a", "b")
    body += f'<include merge="{merge}"><uri>model://gripper</uri><name>hand</name>'
    body += f'<placement_frame>mount</placement_frame><pose relative_to="b">0 0 0 0 {QUARTER} 0</pose></include>'
    body += joint("weld", "b", f"{prefix}mount", kind="fixed")
    found = read_description(write(tmp_path / "robots/r.sdf", body))
    assert pose_of(found, f"{prefix}palm", QUARTER)[:3, 3] == pytest.approx([1, 0.1, 0])


def test_a_models_pose_counts_only_if_it_is_tied_to_the_world(tmp_path):
    body = "<pose>0 0 2 0 0 0</pose>" + link("a", "<pose>0 0 0.3 0 0 0</pose>")
    loose = read_description(write(tmp_path / "r.sdf", body))
    tied = read_description(write(tmp_path / "r.sdf", body + joint("j", "world", "a", kind="fixed")))
    assert pose_of(loose, "a")[2, 3] == pytest.approx(0.3)
    assert "<pose> of the robot" in loose.warnings[0]
    assert pose_of(tied, "a")[2, 3] == pytest.approx(2.3)


def test_limits_drives_and_mimics(tmp_path):
    axis = "<limit><lower>-1e16</lower><upper>2</upper><effort>-1</effort><velocity>3</velocity></limit>"
    axis = axis.replace("3<", '3"<')  # as in one of Drake's files
    axis += "<dynamics><damping>4</damping><friction>5</friction><spring_stiffness>6</spring_stiffness></dynamics>"
    rotor = "<drake:gear_ratio>10</drake:gear_ratio><drake:rotor_inertia>0.07</drake:rotor_inertia>"
    mimic = '<mimic joint="j"><multiplier>2</multiplier><offset>1</offset><reference>3</reference></mimic>'
    body = link("a") + link("b") + link("c") + link("d") + joint("j", "a", "b", f"<axis>{axis}</axis>{rotor}")
    body += joint("c", "b", "c", f"<axis>{mimic}</axis>")
    body += joint("held", "c", "d", "<axis><limit><lower>0</lower><upper>0</upper></limit></axis>")
    first, follower, held = read_description(write(tmp_path / "r.sdf", body, "1.6")).joints
    assert (first.lower, first.upper, first.speed_limit, first.torque_limit) == (-math.inf, 2, 3, math.inf)
    drive = first.drive
    assert (drive.file_damping, drive.file_friction, drive.stiffness, drive.armature) == pytest.approx((4, 5, 6, 7))
    assert (follower.mimic.leader, follower.mimic.gear, follower.mimic.shift) == ("j", 2, -5)
    assert not held.moves


def test_an_automatic_inertia_is_that_of_the_collision_shapes(tmp_path):
    box = "<geometry><box><size>0.1 0.2 0.3</size></box></geometry>"
    body = f'<link name="a"><inertial auto="true"/><collision><pose>1 0 0 0 0 0</pose>{box}</collision></link>'
    found = read_description(write(tmp_path / "r.sdf", body)).links["a"]
    assert found.mass == pytest.approx(6)
    assert found.com == pytest.approx([1, 0, 0])
    assert np.diag(found.inertia) == pytest.approx([0.065, 0.05, 0.025])


@pytest.mark.parametrize(
    ("in_joint", "in_link", "named"),
    [
        ("", "<gravity>0</gravity>", "<gravity> of b"),
        ("", "<velocity_decay><linear>0.1</linear></velocity_decay>", "<velocity_decay> of b"),
        ("", '<pose relativeto="a"/>', "did you mean relative_to"),
        ("<axis><dynamics><dampng>1</dampng></dynamics></axis>", "", "did you mean damping"),
        ("", "<visual><geometry><mesh><uri>model://m/gone.stl</uri></mesh></geometry></visual>", "gone.stl"),
        ("", "<collision><geometry><polyline/></geometry></collision>", "<polyline> is not read"),
    ],
)
def test_what_is_not_simulated_is_named(tmp_path, in_joint, in_link, named):
    (warning,) = pendulum(tmp_path, in_joint, in_link + "<kinematic>false</kinematic>").warnings
    assert named in warning


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (link("a", '<pose relative_to="c"/>'), "no frame 'c'"),
        (link("a", '<pose relative_to="f"/>') + '<frame name="f" attached_to="a"/>', "relative to itself"),
        (link("a", "<pose>0,1 0 0 0 0 0</pose>"), "needs 6 finite numbers"),
        (link("a") + link("a"), "duplicate name"),
        (link("a") + link("b"), "exactly one root"),
        (link("a") + link("b") + joint("j", "a", "b") + joint("k", "a", "b"), "must be a tree"),
        ("".join(map(link, "abc")) + joint("j", "a", "c") + joint("k", "c", "b", kind="screw"), "is screw"),
        ("<include><uri>model://gone</uri></include>", "model://gone is not found"),
        ("<include><uri>r.sdf</uri></include>", "includes itself"),
    ],
    ids=range(9),
)
def test_broken_files_are_refused(tmp_path, body, expected):
    robot = {"model": write(tmp_path / "r.sdf", body), "tool": "b", "base": {"type": "fixed"}}
    with pytest.raises(coop.InputError, match=expected):
        coop.Team(coop.load_scenario({"duration": 1.0, "robots": [robot]}))
