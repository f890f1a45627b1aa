"""MJCF against MuJoCo itself: what gives a force, a mass or a constraint is simulated, or named."""

import shutil
from contextlib import nullcontext

import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

import coop
from coop.geometry.meshes import surface_points
from coop.robot.readers.formats import read_description
from coop.verification.mjcf import to_mjcf
from coop.verification.verify import verify
from tests.support import ROOT

FAULTS = ROOT / "tests/faults/mjcf"
TWO_LINKS = """<mujoco><compiler angle="radian"/><worldbody>
<body name="a" {body}><joint name="j1" axis="0 1 0" {joint}/><geom name="g" size="0.1" pos="0.2 0 0"/><site name="s"/>
<body name="b" pos="0.5 0 0"><joint name="j2" axis="0 1 0"/><geom name="h" size="0.1" pos="0.2 0 0"/>{inside}
<site name="tool" pos="0.4 0 0"/></body></body></worldbody>{rest}</mujoco>"""


def two_links(folder, rest="", body="", joint="", inside=""):
    (folder / "r.xml").write_text(TWO_LINKS.format(rest=rest, body=body, joint=joint, inside=inside))
    return str(folder / "r.xml")


def alone(path, **keys):
    return coop.load_scenario({"duration": 1, "robots": [{"model": path, "base": {"type": "fixed"}, **keys}]})


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("name", "angles"), [("inactive", [1.773, 0.646]), ("lock", [1.899]), ("spring", [0.444]), ("actarm", [0.776])]
)
def test_an_arm_falls_as_in_mujoco(name, angles):
    assert coop.simulate(FAULTS / f"{name}.toml").q[-1, : len(angles)] == pytest.approx(angles, abs=1e-3)


def test_an_attached_mesh_keeps_its_mass_and_a_motor_its_one_sided_range():
    held = coop.simulate(FAULTS / "attach.toml")
    assert held.tau[0, 0] == pytest.approx(-33.354, abs=1e-3)
    assert not [warning for warning in held.summary.warnings if "mesh" in warning]
    assert coop.simulate(FAULTS / "one_sided.toml").tau[:, 0].min() == -5


def random_model(random):
    """A chain, with side bodies, several joints to a body, and each thing that acts on a joint."""

    def numbers(count, low=-0.4, high=0.4):
        return " ".join(map(str, random.uniform(low, high, count)))

    def some(*attributes):
        return " ".join(attribute for attribute in attributes if random.random() < 0.6)

    def passive():
        return some(*(f'{key}="{numbers(1, 0.1, 2)}"' for key in ("armature", "damping", "stiffness")))

    def geom():
        kind = random.choice(["sphere", "capsule", "box", "cylinder", "ellipsoid", "mesh"])
        size = 'mesh="wedge"' if kind == "mesh" else f'size="{numbers(3, 0.05, 0.2)}"'
        return f'<geom type="{kind}" {size} pos="{numbers(3)}" quat="{numbers(4)}" density="{numbers(1, 200, 900)}"/>'

    n, bodies, depth = int(random.integers(3, 7)), "", 0
    for j in range(n):
        if j == 0 or random.random() < 0.75:
            side = f'<body pos="{numbers(3)}">{geom()}</body>' * int(random.integers(2))
            bodies += f'<body pos="{numbers(3)}" euler="{numbers(3, -90, 90)}">{geom()}{side}'
            depth += 1
        places = some(*(f'{key}="{numbers(count)}"' for key, count in (("pos", 3), ("ref", 1), ("springref", 1))))
        kind = random.choice(["hinge", "hinge", "slide"])
        bodies += f'<joint name="j{j}" type="{kind}" axis="{numbers(3)}" {places} {passive()}/>'

    def tendon(name, count, attributes=""):
        joints = (f'<joint joint="j{j}" coef="{numbers(1, -2, 2)}"/>' for j in random.permutation(n)[:count])
        return f'<fixed name="{name}" {attributes}>{"".join(joints)}</fixed>'

    def motor(target):
        return (
            f'<motor {target} gear="{numbers(1, -3, 3)}" armature="{numbers(1, 0, 1)}" damping="{numbers(1, 0, 1)}"/>'
        )

    def line():
        return f'polycoef="{numbers(2, -1, 1)} 0 0 0" active="{random.choice(["true", "true", "false"])}"'

    tendons = tendon("one", 1, passive() + some(f' springlength="{numbers(1)}"')) + tendon("tie", 2)
    tendons += tendon("rotor", 3, 'armature="0.3"')
    first, second, third = (f'"j{j}"' for j in random.permutation(n)[:3])
    ties = [f"<joint joint1={first} joint2={second} {line()}/>", f"<joint joint1={third} {line()}/>"]
    ties += [f"<joint joint1={second} joint2={third} {line()}/>", f'<tendon tendon1="tie" {line()}/>']
    motors = motor('tendon="one"') + "".join(motor(f"joint={j}") for j in (first, first, third))
    flags = some(*(f'{flag}="disable"' for flag in ("spring", "damper", "equality") if random.random() < 0.2))
    return f"""<mujoco><compiler {some('boundmass="3"', 'boundinertia="0.1"')}/>
    <option jacobian="dense"><flag contact="disable" {flags}/></option>
    <asset><mesh name="wedge" vertex="0 0 0 .3 0 0 0 .2 0 0 0 .1"/></asset>
    <worldbody>{bodies}<site name="tool"/>{"</body>" * depth}</worldbody><tendon>{tendons}</tendon>
    <equality>{"".join(random.permutation(ties)[: random.integers(3)])}</equality>
    <actuator>{motors}</actuator></mujoco>"""


def mujoco_terms(model, q, v):
    """M, the bias and the passive force, and the active equalities' residuals and Jacobian."""
    data = mujoco.MjData(model)
    data.qpos[:], data.qvel[:] = q, v
    mujoco.mj_forward(model, data)
    M = np.zeros((model.nv, model.nv))
    for column, unit in zip(M, np.eye(model.nv)):
        mujoco.mj_mulM(model, data, column, unit)
    return M, data.qfrc_bias, data.qfrc_passive, data.efc_pos, data.efc_J.reshape(-1, model.nv)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_model_has_mujocos_dynamics_and_its_export_reads_back(tmp_path, seed):
    random = np.random.default_rng(seed)
    (tmp_path / "r.xml").write_text(text := random_model(random))
    team, model = coop.Team(alone(tmp_path / "r.xml", tool="tool")), mujoco.MjModel.from_xml_string(text)
    robot, joints = team.robots[0], {joint.name: joint for joint in team.robots[0].description.joints}
    G, shift = np.zeros((model.nv, robot.size)), np.zeros(model.nv)
    for j in range(model.nv):
        leader, gear, shift[j] = robot.description.driver(joints[f"j{j}"])
        shift[j] += gear * (leader.locked_at or 0)
        G[j] = [gear * (name == leader.name) for name in robot.names]
    q, v = random.uniform(-1, 1, (2, robot.size))
    M, bias, passive, residuals, J = mujoco_terms(model, G @ q + shift, G @ v)
    assert_allclose(residuals, 0, atol=1e-9)
    assert robot.size == model.nv - (np.linalg.matrix_rank(J) if len(J) else 0)

    ours, (stiffness, preload) = team.coupling(coop.State(q, v)), robot.springs
    assert_allclose(ours.mass_matrix, G.T @ M @ G, rtol=1e-9, atol=1e-9)
    assert_allclose(ours.bias - ours.damping_matrix @ v, G.T @ bias, rtol=1e-9, atol=1e-9)
    assert_allclose(preload - stiffness * q - ours.damping_matrix @ v, G.T @ passive, rtol=1e-9, atol=1e-9)

    (tmp_path / "export.xml").write_text(to_mjcf(team, team.start))
    again = coop.Team(alone(tmp_path / "export.xml", tool="robot_1/tool")).robots[0]
    rows = [robot.model.getJointId(name.partition("/")[2]) - 1 for name in again.names]
    S, at = robot.gearing[rows], robot.configuration(q)[rows]  # the export may choose another joint of a tie to lead
    assert_allclose(S.T @ again.mass_matrix(at) @ S, ours.mass_matrix, rtol=1e-7, atol=1e-7)
    assert_allclose(S.T * again.damping @ S, ours.damping_matrix, atol=1e-9)
    assert_allclose(S.T @ (again.springs[1] - again.springs[0] * at), preload - stiffness * q, atol=1e-9)


@pytest.mark.parametrize("name", ["irb1600", "two_link", "manutec_r3"])
def test_the_export_of_a_robot_on_a_base_reads_back(tmp_path, name):
    team = coop.Team(alone(name, base={"mass": 80}))
    (tmp_path / "export.xml").write_text(to_mjcf(team, team.start))
    again, q = coop.Team(alone(tmp_path / "export.xml")).robots[0], team.robots[0].general_poses(1)[0]
    assert_allclose(again.mass_matrix(q), team.robots[0].mass_matrix(q), rtol=1e-7, atol=1e-7)


def test_a_sprung_arm_passes_verification():
    found = verify(coop.load_scenario(FAULTS / "spring.toml"))
    assert "MuJoCo" in {check.witness for check in found.checks}
    assert [check for check in found.checks if not check.passed] == []


@pytest.mark.parametrize(
    ("actuators", "joint"),
    [
        ('<motor joint="j1" gear="-3" ctrlrange="-1 4"/>', ""),
        ('<general joint="j1" gainprm="5" ctrlrange="-1 4" forcerange="-9 9"/><motor joint="j1" ctrlrange="0 1"/>', ""),
        ('<position joint="j1" kp="50" forcerange="-2 7" gear="2"/>', 'actuatorfrcrange="-3 20"'),
        ('<motor tendon="t" ctrlrange="-1 2" gear="3"/>', ""),
    ],
)
def test_a_torque_range_is_what_mujocos_motors_can_give(tmp_path, actuators, joint):
    tendon = '<tendon><fixed name="t"><joint joint="j1" coef="-0.5"/></fixed></tendon>'
    path = two_links(tmp_path, f"{tendon}<actuator>{actuators}</actuator>", joint=joint)
    model, ends = mujoco.MjModel.from_xml_path(path), []
    for control in (-1e3, 1e3):
        data = mujoco.MjData(model)
        data.ctrl[:] = control
        mujoco.mj_forward(model, data)
        ends.append(data.qfrc_actuator[0])
    assert_allclose(coop.Team(alone(path)).torque_range[:, 0], sorted(ends))


BOTH = '<tendon><fixed name="t" {}><joint joint="j1" coef="1"/><joint joint="j2" coef="2"/></fixed></tendon>'
CABLE = '<tendon><spatial name="t" {}><site site="s"/><site site="tool"/></spatial></tendon>'


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"rest": '<option gravity="0 0 -1.6"/>'}, "gravity of"),
        ({"rest": '<option><flag gravity="disable"/></option>'}, "gravity of"),
        ({"rest": '<option viscosity="0.1"/>'}, "medium"),
        ({"body": 'gravcomp="1"', "joint": 'actuatorgravcomp="true" actuatorfrcrange="-9 9"'}, "by the motor of j1"),
        ({"joint": 'stiffness="1 0 3"'}, "part of the spring of j1"),
        ({"joint": 'damping="1 2 0"'}, "part of the damping of j1"),
        ({"rest": '<equality><connect name="c" body1="b" anchor="0 0 0"/></equality>'}, "c (connect)"),
        ({"rest": '<equality><joint name="c" joint1="j2" joint2="j1" polycoef="0 1 1 0 0"/></equality>'}, "curvature"),
        ({"rest": BOTH.format('stiffness="3"')}, "spring of the tendon t"),
        ({"rest": BOTH.format('range="0 1"')}, "range of the tendon t"),
        ({"rest": BOTH.format('frictionloss="1"')}, "friction of the tendon t"),
        ({"rest": CABLE.format('armature="1"')}, "armature of t"),
        ({"rest": CABLE.format("") + '<equality><tendon name="c" tendon1="t"/></equality>'}, "c (tendon)"),
        ({"rest": '<actuator><position name="p" joint="j1"/></actuator>'}, "force curve of the actuator p"),
        ({"rest": '<actuator><general name="p" joint="j1" dyntype="filter"/></actuator>'}, "delay of the actuator p"),
        ({"rest": '<actuator><motor name="p" site="tool"/></actuator>'}, "force of the actuator p"),
        ({"rest": '<actuator><motor joint="j1"/></actuator>'}, "no motor to j2"),
        ({"rest": '<contact><pair geom1="g" geom2="h"/></contact>'}, "contact pairs"),
        ({"rest": '<worldbody><body name="stand"><geom size="0.1"/></body></worldbody>'}, "the body stand"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_simulated_is_named(tmp_path, parts, expected):
    assert read_description(two_links(tmp_path)).warnings == ()
    assert expected in "\n".join(read_description(two_links(tmp_path, **parts)).warnings)


def test_a_missing_mesh_keeps_a_stated_mass_and_says_what_it_lacks(tmp_path):
    folder = shutil.copytree(FAULTS, tmp_path / "faults")
    (folder / "mm/fore.stl").unlink()
    description = read_description(str(folder / "attach.xml"))
    assert description.links["g/hand"].mass == 4
    assert "g/hand is taken as a point mass" in description.warnings[0]
    asset = '<asset><mesh name="m" file="gone.stl"/></asset>'
    for keys, expected in (("", "the mass of b lacks"), ('density="0"', "the dynamics do not need")):
        path = two_links(tmp_path, asset, inside=f'<geom type="mesh" mesh="m" {keys}/>')
        assert expected in read_description(path).warnings[0]


@pytest.mark.parametrize(
    ("inside", "refused"),
    [
        ('<geom type="mesh" mesh="m"/>', True),
        ('<geom type="mesh" mesh="m" mass="3"/>', True),
        ('<geom type="capsule" mesh="m"/>', True),
        ('<body name="load"><geom type="mesh" mesh="m"/></body>', True),
        ('<geom type="mesh" mesh="m" density="0"/>', False),
        ('<geom type="mesh" mesh="m"/><inertial pos="0.3 0 0" mass="2" diaginertia="0.1 0.1 0.1"/>', False),
    ],
)
def test_a_missing_mesh_is_refused_if_it_gives_a_moving_link_its_inertia(tmp_path, inside, refused):
    text = (FAULTS.parent / "defaults/arm_gone.xml").read_text()
    (tmp_path / "arm.xml").write_text(text.replace('<geom type="mesh" mesh="m"/>', inside))
    with pytest.raises(coop.InputError, match=r"gone\.stl, which is not found") if refused else nullcontext():
        assert coop.Team(alone(tmp_path / "arm.xml", tool="tool")).warnings


def test_a_missing_mesh_is_not_needed_once_the_mass_is_given_or_if_its_link_stands_still(tmp_path):
    gone = FAULTS.parent / "defaults/arm_gone.xml"
    (tmp_path / "weighed.toml").write_text(f"extends = '{gone}'\n[links.b]\nmass = 2.0\ncom = [0.3, 0, 0]")
    for scenario in (alone(gone, inertias={"b": {"mass": 2.0, "com": [0.3, 0, 0]}}), alone(tmp_path / "weighed.toml")):
        assert coop.Team(scenario).coupling().gravity == pytest.approx([-2.0 * 9.81 * 0.3])
    mesh = '<geom type="mesh" mesh="m"/>'
    text = gone.read_text().replace(mesh, "").replace("<worldbody>", f'<worldbody><body name="foot">{mesh}')
    (tmp_path / "foot.xml").write_text(text.replace("</worldbody>", "</body></worldbody>"))
    assert coop.Team(alone(tmp_path / "foot.xml")).robots[0].size == 1
    with pytest.raises(coop.InputError, match="the link foot takes its mass"):
        coop.Team(alone(tmp_path / "foot.xml", base={"mass": 80}))


@pytest.mark.parametrize(
    ("compiler", "file", "keys"),
    [
        ('meshdir="parts"', "m.stl", 'scale="1 2 -3" refpos="0.1 0.2 0"'),
        ('assetdir="parts"', "m.stl", 'scale="2 2 2" refquat="1 2 3 4" refpos="0.1 0.2 0"'),
        ('meshdir="parts" strippath="true"', "else/where/m.stl", ""),
        ("", "parts/m.stl", ""),
    ],
)
def test_a_mesh_lies_where_mujoco_puts_it(tmp_path, compiler, file, keys):
    (tmp_path / "parts").mkdir()
    trimesh.creation.cone(0.1, 0.3, 5).apply_translation((0.1, 0, 0.2)).export(tmp_path / "parts/m.stl")
    asset = f'<compiler {compiler}/><asset><mesh name="m" file="{file}" {keys}/></asset>'
    path = two_links(tmp_path, asset, inside='<geom name="m" type="mesh" mesh="m" pos="0 0.1 0" euler="1 2 3"/>')
    model, shape = mujoco.MjModel.from_xml_path(path), read_description(path).links["b"].collisions[1]
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    theirs = model.mesh_vert @ data.geom("m").xmat.reshape(3, 3).T + data.geom("m").xpos - data.body("b").xpos
    ours = surface_points(shape, np.eye(4))
    assert shape.kind == "mesh"
    assert_allclose([ours.min(axis=0), ours.max(axis=0)], [theirs.min(axis=0), theirs.max(axis=0)], atol=1e-6)


@pytest.mark.parametrize("name", ["arm.mjcf", "ARM.XML"])
def test_any_suffix_will_do(tmp_path, name):
    folder = shutil.copytree(FAULTS, tmp_path / "faults")
    assert read_description(str((folder / "attach.xml").rename(folder / name))).links["g/hand"].mass == 4


def test_a_name_that_is_not_utf_8_is_refused(tmp_path):
    text = TWO_LINKS.format(rest="", body="", joint="", inside="").replace('"j2"', '"Träger"')
    (tmp_path / "r.xml").write_bytes(text.encode("cp1252"))
    with pytest.raises(coop.InputError, match=r"ger' is not UTF-8"):
        read_description(str(tmp_path / "r.xml"))
