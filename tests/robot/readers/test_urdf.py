"""URDF's later versions and extensions, packages, xacro's arguments, and the table that `coop list` prints."""

import json
import shutil
import tomllib

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import coop
from coop.formats import files
from coop.geometry.solids import solid_of
from coop.robot.readers.formats import read_description
from coop.robot.readers.urdf.packages import Packages
from coop.views.scene.meshes import read_mesh
from tests.support import CASES, ROBOT_DATA, ROOT

FAULTS = ROOT / "tests/faults/urdf"
PROBE = (CASES / "probe_arm.urdf").read_text()
XACRO = '<robot name="{}" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


def alone(path, **keys):
    return coop.load_scenario({"duration": 0.1, "robots": [{"model": path, "base": {"type": "fixed"}, **keys}]})


def read(folder, text, name="r.urdf", **keys):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_description(str(folder / name), **keys)


def test_a_quaternion_origin():
    robot = coop.Team(alone(FAULTS / "quat.urdf")).robots[0]
    assert_allclose(robot.tool_pose(robot.start).translation, [0, 0, 0.5], atol=1e-12)
    assert not robot.warnings


@given(st.integers(0, 10_000))
def test_quaternions_are_read_as_urdfdom_reads_them(tmp_path_factory, seed):
    random, folder = np.random.default_rng(seed), tmp_path_factory.getbasetemp()
    text = (FAULTS / "quat.urdf").read_text().replace(' quat_xyzw="0 0.70710678 0 0.70710678"', "")
    for _ in range(3):
        text = text.replace("<origin xyz", f'<origin quat_xyzw="{" ".join(map(str, random.normal(size=4)))}" xyz', 1)
    read(folder, text, name := f"quaternions_{seed}.urdf")
    robot, model = coop.Team(alone(folder / name)).robots[0], pin.buildModelFromXML(text)
    data, q = model.createData(), random.normal(size=1)
    pin.framesForwardKinematics(model, data, q)
    assert_allclose(robot.tool_pose(q).homogeneous, data.oMf[model.getFrameId("tool")].homogeneous, atol=1e-12)
    assert_allclose(robot.mass_matrix(q), pin.crba(model, data, q), atol=1e-12)


def test_dynamics_rotors_and_capsules_are_read(tmp_path):
    rotor = '<drake:gear_ratio value="100"/><drake:rotor_inertia value="1e-4"/>'
    text = PROBE.replace("<limit", '<dynamics damping="2" friction="3"/><limit', 1)
    text = text.replace('<box size="0.15 0.15 0.475"/>', '<capsule radius="0.1" length="0.4"/>')
    transmission = f'<transmission><joint name="joint_1"/><actuator>{rotor}</actuator></transmission></robot>'
    description = read(tmp_path, text.replace("</robot>", transmission))
    drive = next(joint.drive for joint in description.joints if joint.name == "joint_1")
    assert (drive.file_damping, drive.file_friction, drive.armature) == (2, 3, pytest.approx(1))
    assert 2 * solid_of(description.links["link_2"].visuals[0]).half[2] == pytest.approx(0.6)
    assert not description.warnings


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("inertial>", "inertail>", "<inertail> (did you mean inertial?) of"),
        ("<origin xyz", '<origin quat="0 1 0 0" xyz', "<origin quat>"),
        ("<origin xyz", '<origin rpY="0 1 0" xyz', "did you mean rpy?"),
        ("</inertial>", '</inertial><inertial><mass value="1"/></inertial>', "each <inertial> after the first"),
        ("<limit", '<limit acceleration="3"', "<limit acceleration> of joint_1"),
        ("<limit", '<dynamics damping="fast"/><limit', "damping, friction and rotor of joint_1"),
        ("</robot>", '<gazebo reference="j"><springStiffness>9</springStiffness></gazebo></robot>', "springStiffness"),
        ("</robot>", '<gazebo><joint name="loop"/></gazebo></robot>', "Gazebo's <joint> of loop"),
        ("</robot>", "<drake:linear_bushing_rpy/></robot>", "bushing"),
        ("</robot>", "<mujoco><equality/></mujoco></robot>", "MuJoCo's <equality>"),
        ("<robot ", '<robot version="2.0" ', "URDF 2.0"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, old, new, expected):
    assert expected in "\n".join(read(tmp_path, PROBE.replace(old, new)).warnings)


def test_a_mesh_in_millimetres_has_one_size():
    assert not [warning for warning in coop.simulate(FAULTS / "mm.toml").summary.warnings if "collides" in warning]
    box = solid_of(shape := read_description(str(FAULTS / "mm.urdf")).links["tool"].collisions[0])
    assert_allclose(2 * box.half, np.ptp(read_mesh(shape.mesh, 1000)[0][0].vertices, axis=0))


def test_a_xacro_file_needs_no_package_for_its_meshes():
    assert "package://absent_meshes/m/b.stl" in read_description(str(FAULTS / "absent_meshes.urdf.xacro")).warnings[0]


def test_a_mesh_is_never_that_of_another_package(tmp_path, monkeypatch):
    top = shutil.copytree(FAULTS / "wrong_mesh", tmp_path / "one/two")
    gripper, urdf = top / "src/Vendor_Gripper_Repo", str(top / "src/arm_description/urdf/r.urdf")
    assert read_description(urdf).links["l1"].collisions[0].mesh == str(gripper / "meshes/base.stl")
    (tmp_path / "far/away").mkdir(parents=True)
    gripper = gripper.rename(tmp_path / "far/away/repo")
    shutil.copytree(top / "src/arm_description", top / "src/gripper_description")  # so called, but another package
    assert not read_description(urdf).links["l1"].collisions
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "far"))
    assert read_description(urdf).links["l1"].collisions[0].mesh == str(gripper / "meshes/base.stl")
    (gripper / "meshes/base.stl").unlink()
    assert "not found" in read_description(urdf).warnings[0]


@pytest.mark.parametrize("seed", range(10))
def test_packages_are_found_where_rospkg_finds_them(tmp_path, monkeypatch, seed):
    import rospkg

    random = np.random.default_rng(seed)
    for k in range(12):
        folder = tmp_path.joinpath("ws", *random.choice(["a", "b", "c", ".hidden"], random.integers(1, 5)))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ("CATKIN_IGNORE" if k == 0 else "package.xml")).write_text(
            f"<package><name>\n p{k} </name></package>"
        )
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ws"))
    theirs, ours = rospkg.RosPack([str(tmp_path / "ws")]), Packages(tmp_path / "elsewhere", {})
    found = {f"p{k}": str(folder) for k in range(12) if (folder := ours.find(f"p{k}"))}
    assert found == {name: theirs.get_path(name) for name in theirs.list()}


def test_an_include_from_a_package_deep_in_the_workspace(monkeypatch):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(source := FAULTS / "package_in_workspace/src"))
    assert read_description(str(source / "arm_description/urdf/r.urdf.xacro")).links["l1"].mass > 0


def vendor(folder):
    """As makers ship them: an argument in the robot's name, a default that is no model, and a package of plugins."""
    for model, mass in (("small", 25), ("large", 50)):
        (folder / f"config/{model}").mkdir(parents=True)
        (folder / f"config/{model}/mass.yaml").write_text(f"mass: {mass}")
    (folder / "package.xml").write_text("<package><name>maker</name></package>")
    body = PROBE[PROBE.index('<link name="mount"') : PROBE.index("</robot>")]
    mass = "${xacro.load_yaml('$(find maker)/config/$(arg model)/mass.yaml')['mass']}"
    head = '<xacro:arg name="name" default="arm"/><xacro:arg name="model" default="none"/>'
    tail = '<gazebo><plugin config="$(find maker_gazebo)/c.yaml"/></gazebo>'
    (folder / "arm.xacro").write_text(XACRO.format("$(arg name)", head + body.replace('"25"', f'"{mass}"') + tail))
    return folder / "arm.xacro"


def test_list_names_the_arguments_and_prints_a_table_that_runs(tmp_path, cli):
    path = vendor(tmp_path / "repo")
    assert "model (now 'none'): one of large, small" in cli("list", path, code=2).stderr
    moved = path.rename(tmp_path / "arm.xacro")
    output = cli("list", moved, "--arg", "model:=large", "--package", "repo").stdout
    team = coop.Team(coop.load_scenario(tomllib.loads(output[output.index("[[robots]]") :]) | {"duration": 1}))
    assert team.robots[0].links["link_2"].mass == 50
    assert "NAME=VALUE" in cli("list", moved, "--arg", "large", code=2).stderr
    misspelt = coop.Team(alone(moved, xacro_args={"model": "small", "nmae": "x"}))
    assert "xacro_args.nmae does nothing; did you mean 'name'?" in misspelt.warnings[0]


@pytest.mark.parametrize("name", ["ur_description/urdf/ur5_robot.urdf", "panda_description/urdf/panda.urdf", None])
def test_the_printed_table_starts_clear_of_limits_and_singularities(tmp_path, capsys, name):
    from coop.cli.commands.listing import list_

    (tmp_path / "bare.urdf").write_text(PROBE.replace("inertial>", "unknown>"))
    list_(str(ROBOT_DATA / name if name else tmp_path / "bare.urdf"), as_json=True)
    table = tomllib.loads(json.loads(capsys.readouterr().out)["table"])
    summary = coop.simulate(coop.load_scenario(table | {"duration": 0.1})).summary
    robot = coop.Team(alone(**{"path": table["robots"][0].pop("model")} | table["robots"][0])).robots[0]
    assert (summary.status, summary.limit_violations) == ("completed", 0)
    assert np.linalg.svd(robot.jacobian(robot.start)[:, robot.arm], compute_uv=False).min() > 0.1


def test_every_argument_with_no_default_and_every_lost_include_is_named(tmp_path):
    with pytest.raises(coop.InputError, match=r"needs a value for a, b;"):
        read(tmp_path, XACRO.format("r", '<link name="$(arg a)"/><link name="x$(arg b)"/>'), "r.xacro")
    includes = '<xacro:include filename="hand.xacro" optional="true"/><xacro:include filename="parts/*.xacro"/>'
    first, second = read(tmp_path, XACRO.format("r", includes + '<link name="a"/>'), "r.xacro").warnings
    assert "hand.xacro" in first and "parts/*.xacro" in second


@pytest.mark.parametrize("name", ["r.urdf", "r.xacro"])
@pytest.mark.parametrize(
    ("head", "encoding"),
    [
        ('<?xml version="1.0" encoding="ISO-8859-2"?>', "iso-8859-2"),
        ('<?xml version="1.0" encoding="utf-8"?>', "cp1252"),
        ('<?xml version="1.0" encoding="utf-8"?>', "utf-16"),
        ('\n<!-- licence -->\n<?xml version="1.0"?>', "utf-8-sig"),
    ],
)
def test_xml_in_any_encoding(tmp_path, name, head, encoding):
    assert list(read(tmp_path, f'{head}<robot><link name="šasi"/></robot>'.encode(encoding), name).links) == ["šasi"]


@pytest.mark.parametrize("name", ["r.urdf", "r.urdf.xacro"])
@pytest.mark.parametrize(("encoding", "link"), [("Shift_JIS", "関節表"), ("GB2312", "机械臂"), ("EUC-KR", "관절")])
def test_xml_in_the_multibyte_encoding_that_it_declares(tmp_path, name, encoding, link):
    text = f'<?xml version="1.0" encoding="{encoding}"?><robot><link name="{link}"/></robot>'
    assert list(read(tmp_path, text.encode(encoding), name).links) == [link]


@given(st.text("ab=\n°µ²é€", max_size=12).map(" ".join), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_comes_back_as_it_was_saved(tmp_path_factory, text, encoding):
    (path := tmp_path_factory.getbasetemp() / "text.txt").write_bytes(f"# {text}".encode(encoding))
    assert files.read_text(path, 100) == f"# {text}"
