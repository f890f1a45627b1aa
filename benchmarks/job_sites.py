"""Seeded pick-and-place jobs, each built backwards from a motion that is known to work.

That motion is made of straight moves and turns. The stations, a wall with a door, and the crates are then put round it,
and a job stands only if the motion keeps clear of them all. The planner is told none of it, nor how the robots held the
object: only where they are parked, with their arms folded.
"""

import cmath
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from maps import write_map
from scipy.spatial.transform import Rotation

import coop
from coop.geometry.solids import TOUCH
from coop.model.contact.collision_scene import CollisionScene
from coop.model.motion.reaching import backed_off, outward
from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.planning.paths.driving import DrivenCurve, line, spin
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import Configuration

TEAMS = ("holonomic", "differential", "two arms", "side by side", "two arms on wheels")
STATIONS = ("table", "shelf", "rack")
ROOM = (9.0, 5.0)  # m: half the site's length and width
CELL = 0.05  # m, of a map
LEAN = math.radians(84)
LIFT = 0.08  # m
BACKING = 3.0  # m from a station to the spot at which the team turns
CLEAR = 0.07  # m: what the known motion keeps on its way
STEP = 0.1  # m or rad between two of its poses that are checked
CRATES = 5
SCREEN = 2.5  # m: the length of a free-standing wall, of which there are two

LIMITS = {"speed_limit": 1.0, "acceleration_limit": 0.8, "yaw_speed_limit": 1.0, "yaw_acceleration_limit": 1.5}
IRB = {"model": "irb1600", "torque_limits": [400.0, 800.0, 300.0, 40.0, 40.0, 20.0], "payload": 10.0}
IRB_BASE = {"mass": 300.0, "size": [0.9, 0.7, 0.3], "mount": [0, 0, 0.3], **LIMITS}
IRB_HOLDING = [0.0, 0.3, 0.4, 0.0, -0.7, 0.0]
IRB_REACH = 0.85  # m
IRB_FOLDED = [0.0, -0.7, 0.8, 0.0, 0.9, 0.0]
TORSO_BASE = {"mass": 80.0, "size": [0.7, 0.6, 0.25], "mount": [0, 0, 0.25], **LIMITS}
TORSO_REACH = 0.62  # m
TORSO_HOLDING = {"lift": 0.15, "left_shoulder_pitch": -0.4, "right_shoulder_pitch": -0.4}


class Station(NamedTuple):
    """The object lies with its x axis along the station's front, and its y axis pointing in."""

    kind: str
    place: complex
    yaw: float
    height: float  # of the object's centre

    def pose(self, out: float = 0.0, up: float = 0.0) -> np.ndarray:
        """x, y, z, yaw and roll of the object, so far out of the station and above its place."""
        at = self.place - 1j * out * cmath.exp(1j * self.yaw)
        return np.array([at.real, at.imag, self.height + up, self.yaw, LEAN if self.kind == "rack" else 0.0])

    def way_out(self) -> list[np.ndarray]:
        off = LIFT if self.kind == "rack" else 0.0
        return [self.pose(), self.pose(off, LIFT), self.pose(BACKING, LIFT)]

    def obstacles(self, name: str, size: list[float], width: float) -> list[dict[str, Any]]:
        """For an object of this size."""
        x, y, z, yaw, roll = self.pose()
        R = Rotation.from_euler("xyz", [roll, 0, yaw])
        _, depth, thickness = size
        legs = self.height - thickness / 2
        boxes = {"": ([width, depth + 0.1, legs], [0, 0.1, -(thickness + legs) / 2])}
        if self.kind == "shelf":
            boxes[" above"] = ([width, depth + 0.1, 0.04], [0, 0.1, thickness / 2 + 0.24])
            boxes[" back"] = ([width, 0.03, 0.8], [0, depth / 2 + 0.16, 0.1])
        if self.kind == "rack":
            boxes = {" back": ([width, depth + 0.3, 0.05], [0, 0, -(thickness + 0.05) / 2])}
            boxes[" ledge"] = ([width, 0.05, thickness + 0.08], [0, -(depth + 0.05) / 2, 0])
        return [
            {"name": name + part, "size": extent, "position": np.add(R.apply(centre), [x, y, z]), "rpy": [roll, 0, yaw]}
            for part, (extent, centre) in boxes.items()
        ]


class Crew(NamedTuple):
    robots: list[dict[str, Any]]
    size: list[float]  # of the object
    mass: float
    station_width: float
    door: float  # the least width
    is_long: bool  # whether it passes a door along the object's x axis
    stances: list[tuple[complex, float, int]]  # of each base from the object, its heading, and the way its wrist rolls
    aside: float = 0.0  # m from the middle of a door at which the object passes it


def _crew(kind: str, random: np.random.Generator) -> Crew:
    base = {"type": "differential" if kind in ("differential", "two arms on wheels") else "planar"}
    if kind.startswith("two arms"):
        size = [random.uniform(0.36, 0.44), 0.3, 0.25]
        arms = [
            {"name": name, "tool": f"{name}_tool", "grasp": _grasp([-side * size[0] / 2, 0, 0], math.pi / 2 - side)}
            for name, side in (("left", 1), ("right", -1))
        ]
        robot = {"name": "robot", "model": "two_arm", "joints": TORSO_HOLDING, "arms": arms, "base": TORSO_BASE | base}
        return Crew([robot], size, 3.0, 1.2, 1.15, False, [(-1j * TORSO_REACH, math.pi / 2, 0)])
    size = [random.uniform(1.6, 2.4), random.uniform(0.4, 0.55), 0.02]
    if kind == "side by side":
        grasps = [_grasp([side * 0.6, -size[1] / 2, 0], math.pi / 2) for side in (-1, 1)]
        stances = [(complex(side * 0.6, -size[1] / 2 - IRB_REACH), math.pi / 2, 0) for side in (-1, 1)]
    else:
        grasps = [_grasp([side * size[0] / 2, 0, 0], math.pi / 2 * (1 + side)) for side in (-1, 1)]
        stances = [(side * (size[0] / 2 + IRB_REACH), math.pi / 2 * (1 + side), -side) for side in (-1, 1)]
    robots = [
        IRB | {"name": name, "q": IRB_HOLDING, "grasp": grasp, "base": IRB_BASE | base}
        for name, grasp in zip(("first", "second"), grasps)
    ]
    crew = Crew(robots, size, 8.0, size[0] - 0.7, 1.15, True, stances)
    return crew._replace(door=2.1, aside=0.55) if kind == "side by side" else crew


def _grasp(position: list[float], yaw: float) -> dict[str, Any]:
    return {"position": position, "rpy": [0, 0, yaw]}


def _wall(name: str, x: tuple[float, float], y: tuple[float, float]) -> dict[str, Any]:
    return {"name": name, "size": [x[1] - x[0], y[1] - y[0], 2.2], "position": [sum(x) / 2, sum(y) / 2, 1.1]}


def _walls(door: float, width: float) -> list[dict[str, Any]]:
    x, y = ROOM
    return [
        _wall("south of door", (-0.1, 0.1), (-y, door - width / 2)),
        _wall("north of door", (-0.1, 0.1), (door + width / 2, y)),
        _wall("west", (-x - 0.1, -x), (-y, y)),
        _wall("east", (x, x + 0.1), (-y, y)),
        _wall("south", (-x, x), (-y - 0.1, -y)),
        _wall("north", (-x, x), (y, y + 0.1)),
    ]


def _as_map(walls: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    y, x = (np.mgrid[-110:110, -190:190] + 0.5) * CELL
    occupied = np.zeros(x.shape, bool)
    for wall in walls:
        occupied |= (abs(x - wall["position"][0]) < wall["size"][0] / 2) & (
            abs(y - wall["position"][1]) < wall["size"][1] / 2
        )
    return write_map(folder, occupied, CELL, (-9.5, -5.5))


def _carried(formation: Formation, poses: list[np.ndarray]) -> Iterator[tuple[int, Configuration]]:
    """Poses of the team as the object moves straight from each of these to the next, after the number of that move."""
    states = []
    for x, y, z, yaw, roll in poses:
        angles = formation.angles(Rotation.from_euler("xyz", [roll, 0, yaw]).as_matrix())
        angles[0] = yaw - poses[0][3]
        states.append(formation.placed(np.r_[x, y, z, angles, formation.start[6:]], np.array([x, y, z])))
    for k, (a, b) in enumerate(itertools.pairwise(states)):
        length = float(np.linalg.norm(b - a)) + 1e-9
        drive = DrivenCurve(formation, line(a, b, length), length)
        before = spin(formation, a, formation.headings(a), drive.headings(0.0))
        after = spin(formation, b, drive.headings(length), formation.headings(b))
        for piece in [*before, drive.piece(), *after]:
            for share in np.linspace(0, 1, 4 * len(piece.first_samples)):
                yield k, piece.at_share(share)


def _parking(team: Team, random: np.random.Generator) -> list[Configuration]:
    """The approach backwards. In turn, each robot lets go, reverses, folds its arm, turns and drives off."""
    q = team.start.q.copy()
    poses = []
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        off = q[span]
        for grasp in team.grasps_of(i):
            off = backed_off(robot, grasp, off, 0.1 * team.start.rotation @ outward(team, grasp))
        back = off - 0.8 * np.r_[math.cos(off[2]), math.sin(off[2]), np.zeros(robot.size - 2)]
        folded = np.r_[back[:3], IRB_FOLDED if len(robot.arms) == 1 else np.zeros(robot.size - 3)]
        turned = folded + random.uniform(-2.5, 2.5) * (np.arange(robot.size) == 2)
        away = np.r_[math.cos(turned[2]), math.sin(turned[2]), np.zeros(robot.size - 2)]
        for target in (off, back, folded, turned, turned - random.uniform(0.5, 2.5) * away):
            for joints in np.linspace(q[span], target, 2 + int(np.abs(target - q[span]).max() / STEP)):
                q = q.copy()
                q[span] = joints
                poses.append(Configuration(q, team.start.position, team.start.rotation))
    return poses


def _crates(scene: CollisionScene, poses: list[Configuration], random: np.random.Generator) -> list[dict[str, Any]]:
    movers = [k for k, piece in enumerate(scene.pieces) if piece.kind in ("robot", "object")]
    centres = np.concatenate([scene.poses(*pose)[movers, :2, 3] for pose in poses])
    radii = np.tile([scene.pieces[k].solid.reach for k in movers], len(poses))
    crates: list[dict[str, Any]] = []
    for screens_left in range(2, -CRATES, -1):
        for _ in range(100):
            x, y, width, height, yaw = random.uniform([-8, -4.5, 0.4, 0.4, 0], [8, 4.5, 0.9, 1.8, math.pi])
            size = [SCREEN, 0.1, 2.0] if screens_left > 0 else [width, width, height]
            local = (centres @ [1, 1j] - complex(x, y)) * cmath.exp(-1j * yaw)
            outside = np.maximum(np.abs([local.real, local.imag]).T - np.divide(size[:2], 2), 0)
            if (np.linalg.norm(outside, axis=1) - radii).min() > CLEAR:
                crates.append({"size": size, "position": [x, y, size[2] / 2], "rpy": [0, 0, yaw]})
                break
    return crates


def _stations(kinds: tuple[str, str], random: np.random.Generator) -> list[Station]:
    """One in each room, facing a spot at which the team can turn."""
    stations = []
    for kind, side in zip(kinds, (-1, 1)):
        spot = complex(side * random.uniform(3.8, 5.0), random.uniform(-1, 1))
        bearing = random.uniform(-2.0, 2.0) + (math.pi if side < 0 else 0.0)
        stations.append(
            Station(kind, spot + cmath.rect(BACKING, bearing), bearing - math.pi / 2, random.uniform(0.8, 1.0))
        )
    return stations


def _known_poses(crew: Crew, pick: Station, place: Station, door: float) -> list[np.ndarray]:
    """Of the object: out of one station, round to face the door, through it, and into the other."""
    out = pick.way_out()
    back_in = place.way_out()[::-1]
    first_x, first_y, height, _, roll = out[-1]
    last_x, last_y = back_in[0][:2]
    heading = 0.0 if crew.is_long else -math.pi / 2
    heading += math.tau * round((pick.yaw - heading) / math.tau)
    places = [(first_x, door + crew.aside), (last_x, door + crew.aside)]
    if crew.is_long:  # it turns on the spot, while one robot turns as it drives
        places = [(first_x, first_y), *places, (last_x, last_y)]
    return [*out, *(np.array([x, y, height, heading, roll]) for x, y in places), *back_in]


def _holding_team(data: dict[str, Any], crew: Crew, pick: Station, obstacles: list[dict[str, Any]]) -> Team:
    """As it stands in the known motion, which no obstacle is to alter."""
    stances: dict[str, Any] = {}
    for i, (offset, heading, wrist_roll) in enumerate(crew.stances):
        at = pick.place + offset * cmath.exp(1j * pick.yaw)
        stances[f"robots[{i}].base.pose"] = [at.real, at.imag, pick.yaw + heading]
        if wrist_roll:
            stances[f"robots[{i}].q"] = [*IRB_HOLDING[:5], wrist_roll * pick.pose()[4]]
    in_the_open = Team(coop.load_scenario(data, stances))
    return Team(coop.load_scenario(data | {"obstacles": obstacles, "robots": _as_held(crew, in_the_open)}))


def _draw(kind: str, kinds: tuple[str, str], folder: Path | None, random: np.random.Generator) -> coop.Scenario:
    """Raises Blocked if the known motion does not work in the site that was drawn."""
    crew = _crew(kind, random)
    pick, place = _stations(kinds, random)
    door = random.uniform(-1, 1)
    poses = _known_poses(crew, pick, place, door)
    walls = _walls(door, crew.door + random.uniform(0, 0.4))
    obstacles = [_as_map(walls, folder)] if folder else walls
    obstacles += pick.obstacles("pick", crew.size, crew.station_width)
    obstacles += place.obstacles("place", crew.size, crew.station_width)
    cargo = {"mass": crew.mass, "size": crew.size, "position": poses[0][:3], "rpy": [poses[0][4], 0, pick.yaw]}
    goal = {"position": poses[-1][:3], "rpy": [poses[-1][4], 0, place.yaw]}
    data = {"duration": 1.0, "object": cargo, "robots": crew.robots, "goal": goal, "plant": {"contact": True}}

    team = _holding_team(data, crew, pick, obstacles)
    scene = CollisionScene(team)
    on_the_way = np.where(scene.kinds == "obstacle", CLEAR, -TOUCH)
    carry = list(_carried(Formation(team), poses))
    parking = _parking(team, random)
    for move, pose in carry + [(0, pose) for pose in parking]:
        is_at_a_station = not 2 <= move <= len(poses) - 4
        if hit := scene.collision(*pose, -TOUCH if is_at_a_station else on_the_way):
            raise Blocked(" meets ".join(hit.names))
    obstacles += _crates(scene, [pose for _, pose in carry] + parking, random)

    changes: dict[str, Any] = {"obstacles": obstacles}
    for i, (robot, span) in enumerate(zip(team.robots, team.slices)):
        parked = parking[-1].q[span]
        changes |= {f"robots[{i}].base.pose": parked[:3], f"robots[{i}].q": parked[3:], f"robots[{i}].joints": None}
        grasp = f"robots[{i}].arms[*].grasp" if len(robot.arms) > 1 else f"robots[{i}].grasp"
        changes |= {f"{grasp}.time": 1.0, f"{grasp}.release_time": 2.0}
    return coop.load_scenario(data, changes)


def _as_held(crew: Crew, team: Team) -> list[dict[str, Any]]:
    """The robots, written as they hold the object."""
    starts = (team.start.q[span] for span in team.slices)
    return [
        robot | {"q": q[3:], "joints": {}, "base": robot["base"] | {"pose": q[:3]}}
        for robot, q in zip(crew.robots, starts)
    ]


def job(seed: int, folder: Path) -> tuple[str, coop.Scenario]:
    """What it is, and its scenario. Every third has its walls as an occupancy map, which is written into `folder`."""
    random = np.random.default_rng(seed)
    kind = TEAMS[seed % len(TEAMS)]
    kinds = STATIONS if kind in ("holonomic", "differential") else STATIONS[:2]
    stations = str(random.choice(kinds)), str(random.choice(kinds))
    has_map = seed % 3 == 1
    while True:
        try:
            scenario = _draw(kind, stations, folder if has_map else None, random)
        except (Blocked, coop.InputError):
            continue
        return f"{kind}, {' to '.join(stations)}{', map' if has_map else ''}", scenario.replace({"plan.seed": seed})
