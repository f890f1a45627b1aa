"""Collisions and clearances, against geometry and kinematics that share nothing with coop's."""

import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import coop
from coop.analysis.feasibility.collisions import collisions
from coop.model.contact.collision_scene import CollisionScene
from tests.boxes import distance, gaps

BASE = np.array([0.6, 0.5, 0.3])
LINK = np.array([0.5, 0.06, 0.08])
LENGTH = 0.6
PANEL = np.array([0.5, 0.9, 0.04])
AXES = np.array([[0, 0, 1], [0, 1, 0], [0, 1, 0]])
HEIGHT = 0.5
CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def box_robot(folder):
    inertial = '<inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
    box = f'<origin xyz="{LENGTH / 2} 0 0"/><geometry><box size="{" ".join(map(str, LINK))}"/></geometry>'
    text = '<link name="l0"/><link name="tool"/>'
    for i, axis in enumerate(AXES, 1):
        text += f'<link name="l{i}">{inertial}<collision>{box}</collision></link>'
        text += f'<joint name="j{i}" type="continuous"><parent link="l{i - 1}"/><child link="l{i}"/>'
        text += f'<origin xyz="{LENGTH * (i > 1)} 0 0"/><axis xyz="{" ".join(map(str, axis))}"/></joint>'
    text += '<joint name="end" type="fixed"><parent link="l3"/><child link="tool"/><origin xyz="1.2 0 0"/></joint>'
    (folder / "boxes.urdf").write_text(f'<robot name="boxes">{text}</robot>')
    base = {"type": "planar", "mass": 50, "size": BASE.tolist(), "mount": [0, 0, HEIGHT]}
    return {"model": str(folder / "boxes.urdf"), "tool": "tool", "base": base}


def boxes_of(name, q):
    """By name: K centres, K rotations, and the size."""
    R = Rotation.from_rotvec(np.outer(q[:, 2], [0, 0, 1])).as_matrix()
    p = np.column_stack([q[:, :2], np.full(len(q), HEIGHT)])
    found = {f"{name}/base": (p + np.array([0, 0, BASE[2] / 2 - HEIGHT]), R, BASE)}
    for i, axis in enumerate(AXES):
        R = R @ Rotation.from_rotvec(np.outer(q[:, 3 + i], axis)).as_matrix()
        found[f"{name}/l{i + 1}"] = (p + R[:, :, 0] * LENGTH / 2, R, LINK)
        p = p + R[:, :, 0] * LENGTH
    return found


def random_case(robot, seed):
    """Two robots and a tumbling panel wander among thin obstacles. Returns what coop finds, and every box's motion."""
    random = np.random.default_rng(seed)
    obstacles = [
        {"name": f"o{i}", "size": [0.002, *random.uniform(0.02, 1.0, 2)], "rpy": random.uniform(-3, 3, 3)}
        | {"position": random.uniform([-1, -1.5, 0], [2, 1.5, 1.5])}
        for i in range(3)
    ]
    robots = [{**robot, "name": n, "base": {**robot["base"], "pose": [-9, y, 0]}} for n, y in (("a", 1), ("b", -1))]
    data = {"duration": 1, "object": {"mass": 1, "size": PANEL}, "robots": robots, "obstacles": obstacles}
    middle = np.r_[0, 0.8, 0, 0, 0, 0.7, 0, -0.8, 0, 0, 0, 0.7, 1, 0, 0.8, 0]
    size, pace, phase = random.uniform([[0.1], [1], [0]], [[0.9], [4], [7]], (3, 16))
    size[[5, 11]] *= 3
    axis = Rotation.random(rng=random).as_matrix()[0]

    def motion(t):
        angle = np.outer(t, pace) + phase
        x = middle + size * np.sin(angle)
        v = size * pace * np.cos(angle)
        a = -size * pace**2 * np.sin(angle)
        turn = Rotation.from_rotvec(np.outer(x[:, 15], axis))
        samples = {"t": t, "q": x[:, :12], "v": v[:, :12], "a": a[:, :12], "object_position": x[:, 12:15]}
        twist = np.hstack([v[:, 12:15], np.outer(v[:, 15], axis)])
        return samples | {"object_quaternion": turn.as_quat(), "object_twist": twist}, turn.as_matrix()

    scene = CollisionScene(coop.Team(coop.load_scenario(data)))
    samples = motion(np.linspace(0, 1, 21))[0]
    fine, turned = motion(np.linspace(0, 1, 801))
    boxes = boxes_of("a", fine["q"][:, :6]) | boxes_of("b", fine["q"][:, 6:])
    boxes["object"] = fine["object_position"], turned, PANEL
    boxes["floor"] = np.array([[0, 0, -50.0]]), np.eye(3)[None], np.full(3, 100.0)
    for spec in obstacles:
        R = Rotation.from_euler("xyz", spec["rpy"]).as_matrix()
        boxes[spec["name"]] = spec["position"][None], R[None], np.array(spec["size"])
    return collisions(scene, samples), collisions(scene, samples, quick=True), boxes


def must_stay_apart(one, other):
    robot, _, link = one.partition("/")
    thing, _, second = other.partition("/")
    if robot == thing:
        return (link, second) in (("base", "l2"), ("base", "l3"), ("l1", "l3"))
    return (bool(link) or one == "object") and not (other == "floor" and link in ("base", "l1"))


def test_random_motions_agree_with_the_separating_axis_test(tmp_path):
    robot = box_robot(tmp_path)
    hits = 0
    misses = 0
    for seed in range(20):
        found, quick, boxes = random_case(robot, seed)
        assert found.doubt is None
        truth = {}
        told = {}
        for pair in itertools.combinations(boxes, 2):
            if must_stay_apart(*pair):
                things = tuple(name.partition("/")[0] for name in pair)
                truth.setdefault(things, {})[pair] = gaps(*map(boxes.get, pair))
        for check in found.checks:
            pair = tuple(check.subject.split(" and "))
            told.setdefault(tuple(name.partition("/")[0] for name in pair), {})[pair] = check
        assert set(told) <= set(truth)
        for things, pairs in truth.items():
            least = min(gap.min() for gap in pairs.values())
            checks = told.get(things, {})
            if least < -0.003:
                hits += 1
                assert not any(check.ok for check in checks.values()), (seed, things)
                deep = {pair for pair, gap in pairs.items() if gap.min() < -0.003}
                assert deep <= set(checks) or len(checks) == 6, (seed, things)
                for pair in deep & set(checks):
                    begun, surely = (np.argmax(pairs[pair] < depth) / 800 for depth in (0.003, -0.003))
                    assert begun - 0.002 <= checks[pair].time <= surely + 0.002, (seed, pair)
                    assert checks[pair].clearance == pytest.approx(pairs[pair].min(), abs=0.004, rel=0.02)
            elif least > 0.002 and (checks or least < 0.5):
                misses += 1
                ((pair, check),) = checks.items()
                assert check.ok and check.clearance >= least - 0.002, (seed, pair)
                then = distance(*map(boxes.get, pair), round(800 * check.time))
                nearest = min(distance(*map(boxes.get, other), gap.argmin()) for other, gap in pairs.items())
                assert check.clearance == pytest.approx(then, abs=0.002) and check.clearance < 1.01 * nearest + 0.002
        assert all(check.ok for check in quick.checks) == all(check.ok for check in found.checks)
    assert hits > 50 and misses > 100


def failed(result):
    return {check.subject: check for check in result.summary.checks if not check.ok}


def gliding(carry, **changes):
    """The beam, 1.2 m long, moves along itself at 0.5 m/s. Returns the scenario, and where the beam starts."""
    scenario = carry.replace({"duration": 2.0, "reference.polynomials": {"base_y": [0, 0.5]}} | changes)
    return scenario, coop.Team(scenario).start.position


@pytest.mark.parametrize("output_step", [0.01, 0.5, 4.0])
def test_a_wire_between_two_samples_is_found(carry, output_step):
    reference = {"type": "waypoints", "times": [4.0], "positions": [[0, 6.0, 0]]}
    scenario, (x, _, z) = gliding(carry, duration=4.0, reference=reference)
    wire = {"name": "wire", "shape": "cylinder", "size": [0.001, 0.001, 0.3], "position": [x + 0.09, 3.6, z]}
    result = coop.simulate(scenario.replace({"obstacles": [wire], "simulation.output_step": output_step}))
    assert result.summary.feasible is False and len(result.t) == round(4 / output_step) + 1
    assert failed(result)["object and wire"].time == pytest.approx(2.0, abs=0.003)
    assert "the object collides with the obstacle wire at t = 2.00 s" in result.summary.warnings


def test_a_loop_of_your_own_with_too_few_samples_is_undecided(carry):
    scenario = carry.replace({"duration": 0.4, "simulation.output_step": 0.2, "reference": {"type": "hold"}})
    plant = coop.Plant(scenario)
    torque = coop.simulate(scenario).tau[0]
    while not plant.done:
        plant.step(torque)
    assert plant.result().summary.feasible is None
    assert "shorten simulation.output_step" in plant.result().summary.sentence()


def test_a_gripper_is_excused_but_not_a_forearm_through_the_panel(carry):
    scenario, _ = gliding(carry)
    summary = coop.simulate(scenario).summary
    assert summary.feasible and "counted as gripper" in summary.notes[0] and "left/link_3" in summary.notes[0]
    result = coop.simulate(scenario.replace({"object.size": [0.9, 1.2, 0.02]}))
    assert set(failed(result)) == {"left/link_3 and object", "right/link_3 and object"}
    assert result.summary.feasible is False and not result.summary.notes


@pytest.mark.parametrize("under", ["floor", "table"])
@pytest.mark.parametrize("sunk", [-0.05, 0.0, 0.05])
def test_an_object_that_rests_is_touching_and_one_that_sinks_collides(carry, under, sunk):
    scenario, (x, _, z) = gliding(carry)
    table = {"name": "table", "size": [0.4, 4.0, 0.2], "position": [x, 0, 0.1]}
    height = 2 * (z + sunk - 0.2 * (under == "table"))
    scenario = scenario.replace({"object.size": [0.2, 1.2, height], "obstacles": [table] if under == "table" else []})
    summary = coop.simulate(scenario).summary
    (check,) = [check for check in summary.checks if check.subject == f"object and {under}"]
    assert check.clearance == pytest.approx(-sunk, abs=1e-5) and check.ok == summary.feasible == (sunk <= 0)
    resting = CollisionScene(coop.Team(scenario), object_rests=True)
    left = {resting.names(pair) for pair in range(len(resting.pairs))}
    assert ("object", under) not in left and ("left/link_3", under) in left


def test_an_object_with_no_size_is_checked_by_its_centre(carry):
    body = {"mass": 5.0, "inertia": [1, 1, 1], "position": [0.9, 0, -0.2]}
    result = coop.simulate(gliding(carry, object=body)[0])
    assert failed(result)["object and floor"].clearance == pytest.approx(-0.2, abs=1e-3)
    assert "the object has no size" in result.summary.notes[0]


def test_links_that_are_allowed_to_overlap_are_not_checked_together():
    def run(*pairs):
        return coop.simulate(coop.load_scenario("paper_single", {"robots.0.allowed_overlaps": list(pairs)}))

    result = run(["link_3", "root"])
    assert set(failed(result)) == {"robot/link_1 and robot/link_3", "robot/joint_3"}
    assert "robot: allowed_overlaps leaves unchecked link_3 with root" in result.summary.notes
    with pytest.raises(coop.InputError, match="allowed_overlaps: no link 'link_9'"):
        run(["root", "link_9"])


def test_a_mesh_is_not_its_hull_and_is_solid_inside(carry, tmp_path):
    scenario, _ = gliding(carry)

    def run(mesh):
        mesh.export(tmp_path / "room.stl")
        room = {"name": "room", "shape": "mesh", "mesh": str(tmp_path / "room.stl"), "position": [0, 0, 0]}
        return coop.simulate(scenario.replace({"obstacles": [room]}))

    walls = [trimesh.creation.box(bounds=[[-3, y, 0], [3, y + 0.1, 2]]) for y in (-1.5, 2.15)]
    summary = run(trimesh.util.concatenate(walls)).summary
    (check,) = [check for check in summary.checks if check.subject == "left/base and room"]
    assert summary.feasible and check.clearance == pytest.approx(2.15 - (0.6 + 0.35 + 1.0), rel=0.1)
    assert "object and room" in failed(run(trimesh.creation.box([9, 9, 9])))


@pytest.mark.usefixtures("motion_only")
def test_a_flexible_link_is_checked_as_it_bends():
    scenario = coop.load_scenario("flexible_two_link", {"duration": 1.0})
    result = coop.simulate(scenario.replace({"simulation.judge": False}))
    team = coop.Team(scenario)
    arm = team.dynamics()
    k = np.abs(result.modes).sum(axis=1).argmax()
    bent, straight = (arm.tool_pose(np.r_[result.q[k], share * result.modes[k]])[0] for share in (1, 0))
    assert np.linalg.norm(bent - straight) > 0.005
    post = {"name": "post", "size": [0.001] * 3, "position": bent}
    scene = CollisionScene(coop.Team(scenario.replace({"obstacles": [post]})))
    instant = {name: values[k : k + 1] for name, values in result.arrays.items() if len(values) == len(result.t)}
    assert min(check.clearance for check in collisions(scene, instant).checks) < 0.001
    instant["modes"] = 0 * instant["modes"]
    assert min(check.clearance for check in collisions(scene, instant).checks) > 0.003
