"""Robot files with the quirks of real ones. The fixtures are made here; the real ones are example-robot-data's."""

import json

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import coop
from coop.model.model import build
from coop.robot.readers.formats import read_description
from coop.robot.readers.urdf import xacro
from coop.simulation.closed_loop import ClosedLoop
from tests.support import BASE, CASES, ROBOT_DATA, Unpowered, torque_residual

PROBE = (CASES / "probe_arm.urdf").read_text()
INERTIAL = '<inertial><mass value="2"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'


def extended(*parts):
    return PROBE.replace("</robot>", "".join(parts) + "</robot>")


def branch(name, kind, parent, inside=""):
    joint = f'<parent link="{parent}"/><child link="{name}"/><origin xyz="0.1 0.2 0"/><axis xyz="0 1 0"/>{inside}'
    return f'<link name="{name}">{INERTIAL}</link><joint name="{name}" type="{kind}">{joint}</joint>'


def alone(path, **keys):
    return coop.load_scenario({"duration": 1, "robots": [{"model": path, "base": {"type": "fixed"}, **keys}]})


def pair(carry, path, text):
    path.write_text(text)
    return carry.replace({"robots[*].model": path, "duration": 1})


def test_side_branches_are_locked_and_keep_their_mass(carry, tmp_path):
    limit = '<limit lower="0.2" upper="0.5" effort="0" velocity="0"/>'
    text = extended(
        branch("wheel", "continuous", "mount"),
        branch("head", "revolute", "link_1", limit),
        branch("finger", "prismatic", "tool", limit),
        '<link name="world"/><joint name="w" type="fixed"><parent link="world"/><child link="mount"/></joint>',
        '<gazebo><plugin><joint name="joint_1"/></plugin></gazebo><transmission><joint name="joint_2"/></transmission>',
    ).replace('name="joint_1" type="revolute"', 'name="joint_1" type="continuous"')
    result = coop.simulate(pair(carry, tmp_path / "r.urdf", text.replace('effort="500"', 'effort="0"')))
    assert result.q.shape[1] == 12
    assert coop.Team(result.scenario).coupling().mass_matrix[0, 0] == pytest.approx(300 + 155 + 6)
    assert np.abs(torque_residual(result)).max() < 1e-6
    assert result.summary.warnings == []


def test_mimic_joint_on_the_chain_is_a_parallelogram(tmp_path):
    mimic = '<mimic joint="joint_2" multiplier="-1" offset="0.2"/><limit lower="-4.1"'
    (tmp_path / "r.urdf").write_text(PROBE.replace('<limit lower="-4.1"', mimic))
    loop = ClosedLoop(build(alone(tmp_path / "r.urdf", q=[0.3, 0.5]), Unpowered))
    q, v, G = np.array([0.3, 0.5]), np.array([1.0, -2.0]), np.array([[1, 0], [0, 1], [0, -1.0]])
    a = loop.evaluate(0.0, np.r_[q, v])[2:]
    model = pin.buildModelFromUrdf(str(CASES / "probe_arm.urdf"))
    assert_allclose(G.T @ pin.rnea(model, model.createData(), G @ q + [0, 0, 0.2], G @ v, G @ a), 0, atol=1e-10)
    assert_allclose(loop.plant.grasps[0].tool.jacobian.T, loop.model.team.coupling().jacobian, atol=1e-12)
    assert_allclose(loop.model.team.coupling().jacobian[3:, 1], 0, atol=1e-12)


def test_meshes_are_found_or_warned_of(carry, tmp_path):
    package = tmp_path / "arm_description"
    (package / "urdf").mkdir(parents=True)
    (package / "meshes").mkdir()
    (package / "meshes/a.stl").write_text("not a mesh")
    uris = ["package://arm_description/meshes/a.stl", f"file://{package}/meshes/a.stl", "../meshes/a.stl", "gone.stl"]
    shapes = "".join(f'<visual><geometry><mesh filename="{uri}"/></geometry></visual>' for uri in uris)
    text = PROBE.replace('<link name="tool"/>', f'<link name="tool">{shapes}</link>').replace(
        'izz="0.09375"', 'izz="5"'
    )
    result = coop.simulate(pair(carry, package / "urdf/r.urdf", text))
    assert [s.mesh for s in coop.Team(result.scenario).robots[0].links["tool"].visuals] == [
        f"{package}/meshes/a.stl"
    ] * 3
    assert "gone.stl" in result.summary.warnings[0]
    assert "link_2 is not physical" in result.summary.warnings[1]


def test_missing_inertias_are_named_and_can_be_given(carry, tmp_path):
    scenario = pair(carry, tmp_path / "r.urdf", PROBE.replace("inertial>", "unknown>"))
    with pytest.raises(coop.InputError, match=r"link_1, link_2, link_3 lack.*inertias.link_1 = "):
        coop.Team(scenario)
    inertias = {
        "link_1": {"mass": 90, "com": [0.06, 0, -0.08], "size": [0.4, 0.35, 0.35]},
        "link_2": {"mass": 25, "com": [0, 0, 0.2], "size": [0.15, 0.15, 0.475]},
        "link_3": {"mass": 40, "com": [0.18, 0, 0], "inertia": [0.15, 1.95, 1.95]},
    }
    given = coop.Team(scenario.replace({"robots[*].inertias": inertias}))
    assert_allclose(given.coupling().mass_matrix, coop.Team(carry).coupling().mass_matrix, atol=1e-9)


XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


def test_xacro_with_includes_packages_and_arguments(tmp_path):
    (tmp_path / "parts").mkdir()
    body = PROBE[PROBE.index('<link name="mount"') : PROBE.index("</robot>")].replace('"90"', '"${2 * half}"')
    (tmp_path / "parts/arm.xacro").write_text(
        XACRO.format(f'<xacro:macro name="arm" params="half">{body}</xacro:macro>')
    )
    (tmp_path / "call.xacro").write_text(XACRO.format('<xacro:arm half="$(arg half)"/>'))
    includes = '<xacro:include filename="$(find vendor)/arm.xacro"/><xacro:include filename="call.xacro"/>'
    (tmp_path / "r.urdf.xacro").write_text(XACRO.format(includes))
    with pytest.raises(coop.InputError, match="package 'vendor' is not found"):
        coop.Team(alone(tmp_path / "r.urdf.xacro"))
    team = coop.Team(alone(tmp_path / "r.urdf.xacro", packages={"vendor": tmp_path / "parts"}, xacro_args={"half": 45}))
    assert_allclose(team.coupling().mass_matrix, coop.Team(alone(CASES / "probe_arm.urdf")).coupling().mass_matrix)


MJCF = """<mujoco><default><joint armature="0.1"/><geom density="700"/></default>
<asset><mesh name="gone" file="gone.stl"/></asset><worldbody><geom type="plane" size="1 1 1"/>
<body name="a" pos="0 0 0.3" euler="10 20 30"><joint name="j1" axis="0 0 1" pos="0.1 0 0" range="-90 45" ref="15"/>
<geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.05"/><geom type="mesh" mesh="gone" density="0"/>
<body name="b" pos="0.4 0 0"><joint name="j2" axis="0 1 0"/><joint name="j3" type="slide" axis="1 0 1"/>
<geom type="box" size="0.1 0.05 0.2" pos="0.1 0 0"/><site name="tip" pos="0.3 0 0.1" euler="0 90 0"/></body></body>
<body name="loose" pos="1 0 0"><freejoint/><geom size="0.1"/></body></worldbody>
<actuator><motor joint="j1" gear="20" ctrlrange="-2 2"/></actuator></mujoco>"""


def test_mjcf_equals_mujoco(tmp_path):
    (tmp_path / "r.xml").write_text(MJCF)
    team = coop.Team(alone(tmp_path / "r.xml", tool="tip", q=[0.4, -0.7, 0.1]))
    model = mujoco.MjModel.from_xml_string(
        MJCF.replace('<geom type="mesh" mesh="gone" density="0"/>', "").replace(
            '<mesh name="gone" file="gone.stl"/>', ""
        )
    )
    data = mujoco.MjData(model)
    data.qpos[:3], data.qvel[:3], data.qacc[:3] = team.start.q, [1, 2, -1], [3, -1, 2]
    mujoco.mj_inverse(model, data)
    coupling = team.coupling(coop.State(team.start.q, data.qvel[:3]))
    assert_allclose(coupling.mass_matrix @ data.qacc[:3] + coupling.bias, data.qfrc_inverse[:3], atol=1e-9)
    assert_allclose(team.robots[0].tool_pose(team.start.q).translation, data.site_xpos[0], atol=1e-12)
    assert (team.upper[0], team.torque_limit[0]) == (pytest.approx(np.pi / 4), 40)
    assert "gone.stl" in team.warnings[0]


@pytest.mark.usefixtures("motion_only")
def test_panda_pair_carries(carry):
    panda = {
        "model": ROBOT_DATA / "panda_description/urdf/panda.urdf",
        "tool": "panda_hand",
        "q": [0, -0.4, 0, -2.2, 0, 1.9, 0.8],
    }
    robots = [{**panda, "base": {**BASE, "pose": [0, y, 0]}} for y in (-0.5, 0.5)]
    reference = {"type": "waypoints", "times": [4], "positions": [[1, 0.3, 0.1]], "rpy": [[0.1, 0, 0.5]]}
    result = coop.simulate(carry.replace({"robots": robots, "object.mass": 2, "reference": reference}))
    assert result.summary.max_error < 1e-7
    damping = np.tile([0, 0, 0, *[0.003] * 7], 2)  # as the URDF has it
    assert np.abs(torque_residual(result) - damping * result.v[::25]).max() < 1e-6


@pytest.mark.parametrize(
    "path", sorted(p for p in ROBOT_DATA.glob("*/*/*.urdf") if p.stat().st_size > 999)[::4], ids=lambda path: path.stem
)
def test_real_urdfs_weigh_what_pinocchio_reads(path):
    model = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer())
    assert sum(link.mass for link in read_description(str(path)).links.values()) == pytest.approx(
        pin.computeTotalMass(model)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PROBE[:900], "truncated"),
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>', "entity"),
        ("<robot>" + " " * (17 << 20) + "</robot>", "16 MB"),
        ("<robot>" + "<a>" * 600, "500 elements"),
        (PROBE.replace('"90"', '"9,0"'), r"link 'link_1'.*9,0"),
        (PROBE.replace('"90"', '"-90"'), "negative"),
        (PROBE.replace('child link="link_3"', 'child link="link_9"'), "no link 'link_9'"),
        (PROBE.replace('parent link="mount"', 'parent link="link_3"'), "loop"),
        (PROBE.replace('xyz="0 0 1"', 'xyz="0 0 0"'), "axis is zero"),
        ("<svg/>", "<svg>"),
        (XACRO.format('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), "recursion"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_descriptions_are_refused(tmp_path, text, expected):
    (tmp_path / "r.urdf").write_text(text)
    with pytest.raises(coop.InputError, match=expected):
        coop.Team(alone(tmp_path / "r.urdf"))


def test_a_macro_that_multiplies_without_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(xacro, "MAX_SECONDS", 1)
    macros = "".join(f'<xacro:macro name="m{i}">{f"<xacro:m{i + 1}/>" * 10}</xacro:macro>' for i in range(12))
    (tmp_path / "r.xacro").write_text(XACRO.format(macros + '<xacro:macro name="m12"/><xacro:m0/>'))
    with pytest.raises(coop.InputError, match="limit of 1 s"):
        read_description(str(tmp_path / "r.xacro"))


@given(st.integers(0, len(PROBE)), st.integers(0, 40), st.sampled_from(["", '"', "nan", "1e999", "<x/>", "-", "0"]))
def test_a_damaged_urdf_is_read_or_refused_cleanly(tmp_path_factory, at, length, patch):
    path = tmp_path_factory.getbasetemp() / "damaged.urdf"
    path.write_text(PROBE[:at] + patch + PROBE[at + length :])
    try:
        assert np.isfinite(coop.Team(alone(path, tool="tool")).coupling().mass_matrix).all()
    except coop.InputError as error:
        assert "robots[0]" in str(error)


def test_list_shows_the_built_ins_and_a_robots_joints(cli):
    assert all(word in cli("list").stdout for word in ("irb1600_3", "paper_carry", "decentralised"))
    robot = json.loads(cli("list", CASES / "probe_arm.urdf", "--json").stdout)
    assert robot["tools"] == {"tool": ["joint_1", "joint_2", "joint_3"]}
    assert robot["joints"][2]["torque_limit"] == 500
