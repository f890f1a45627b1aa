"""The motion of a scene's solids through a run, as poses between which each moves almost in a straight line.

Between two samples, every coordinate follows the cubic that has their positions and velocities. An obstacle
that moves follows its formulas.

That motion is cut into pieces in which no point strays 0.5 mm from a straight line. A run whose `output_step` is over
0.02 s is repeated for this purpose with samples every 0.01 s, up to 100,000 of them.
"""

import functools
import math
from collections.abc import Iterator, Mapping

import numpy as np
import pinocchio as pin

from coop.model.contact.collision_scene import CollisionScene
from coop.robot.robot import RobotModel

SAG = 5e-4  # m: the most that any point strays from its straight line
MOST_PIECES = 256  # of the time between two samples
LONGEST_GAP = 0.1  # s: between samples that are further apart, a whole move could hide
STRIDES = (2, 4, 8, 16, 32)  # samples, of which those in between may not be needed
WINDOW = 256  # poses that are held at once
FARTHEST = 1e4  # m or rad
BEND = 4.0  # a bound on a mode's slope, in units of its coordinate over the beam's length
SHORTEST_GAP = 1e-12  # s
POSITION = slice(-7, -4)  # of the object, among the coordinates
QUATERNION = slice(-4, None)


class SceneMotion:
    """`t` has the instants that are needed. `doubt` (m) estimates how far the true motion is from the cubics.

    It ends before the samples do if they blow up, or are too far apart for their speed: then `is_whole` is false.
    """

    def __init__(self, scene: CollisionScene, samples: Mapping[str, np.ndarray]) -> None:
        self.scene = scene
        self.too_fast: str | None = None  # an obstacle that could not be followed
        x, v = _coordinates(scene, samples)
        count = _leading((np.abs(x) < FARTHEST).all(axis=1) & np.isfinite(v).all(axis=1))
        self._t = samples["t"][:count]
        self._x = x[:count]
        self._v = v[:count]

        levers, turns = self._weights()
        dt = np.diff(self._t)[:, None]
        moves = np.diff(self._x, axis=0)
        mean_speed = moves / np.maximum(dt, SHORTEST_GAP)
        early_change = mean_speed - self._v[:-1]
        late_change = self._v[1:] - mean_speed
        speed_changes = (np.abs(early_change) + np.abs(late_change)) @ levers
        travel = np.abs(moves) + dt * np.abs(late_change - early_change) / 2
        angles = travel @ turns
        distances = travel @ levers
        sizes = np.column_stack([dt, speed_changes.max(axis=1), angles.max(axis=1), distances.max(axis=1)])
        pieces = np.ceil(np.sqrt(_sag(sizes) / SAG)).clip(1)
        kept = _leading(pieces <= MOST_PIECES)
        self.t = _instants(self._t[: kept + 1], sizes[:kept], pieces[:kept].astype(int))
        self.is_whole = count > 0 and kept == len(samples["t"]) - 1
        if len(self.t) > 1:
            self._follow_obstacles(self._t[: kept + 1])

        # A quintic that also has the saved accelerations differs from the cubic by this
        n = samples["q"].shape[1]
        a = samples["a"][:count]
        misfit = np.abs((a[1:] + a[:-1]) * dt - 2 * (early_change + late_change)[:, :n])
        self.doubt = float(((misfit * dt / 64) @ levers[:n]).max(initial=0))
        if dt.max(initial=0) > LONGEST_GAP * (1 + 1e-9):
            self.doubt = math.inf

    def _follow_obstacles(self, sample_times: np.ndarray) -> None:
        """Add the instants that the moving ones need."""
        for piece in self.scene.pieces:
            if piece.motion is None:
                continue
            reach = math.dist(piece.placement[:3, 3], piece.motion.start[:3, 3]) + piece.solid.reach
            instants = piece.motion.instants(sample_times, reach, SAG)
            if instants is None:
                self.too_fast = piece.name
                instants = sample_times
            self.t = np.union1d(self.t, instants)

    def _weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates × movers: the most that a unit of each moves any point of a robot or the object, and turns it."""
        team = self.scene.team
        levers = np.zeros((self._x.shape[1], len(team.robots) + 1))
        turns = np.zeros_like(levers)
        for i, (robot, span, modes) in enumerate(zip(team.robots, team.slices, team.mode_slices)):
            sliding = np.array(robot.prismatic)
            joint_values = self._x[:, span] @ robot.gearing.T + robot.shift
            slides = np.where(sliding, np.abs(joint_values).max(axis=0, initial=0), 0.0)
            reach = self.scene.collision_models[i].reaches + slides[robot.arm.start :].sum()
            levers[span, i] = np.where(sliding, 1.0, reach) @ np.abs(robot.gearing)
            turns[span, i] = ~sliding @ np.abs(robot.gearing)
            first_mode = len(team.start.q) + modes.start
            for beam in team.flexures[i].spans:
                own = slice(first_mode + beam.modes.start, first_mode + beam.modes.stop)
                turns[own, i] = BEND / beam.beam.length
                levers[own, i] = turns[own, i] * reach[max(beam.joint - 1, 0)]
        for piece in self.scene.pieces:
            if piece.kind == "object":
                centre = piece.placement[:3] @ [*piece.solid.centre, 1]
                radius = math.hypot(*centre) + piece.solid.radius
                levers[POSITION, -1] = 1.0
                levers[QUATERNION, -1] = 2 * radius
                turns[QUATERNION, -1] = 2.0
        return levers, turns

    def _at(self, t: np.ndarray) -> np.ndarray:
        """The coordinates at these times, on Hermite's cubics."""
        if len(self._t) == 1:
            return np.repeat(self._x, len(t), axis=0)
        k = (np.searchsorted(self._t, t, "right") - 1).clip(0, len(self._t) - 2)
        dt = np.maximum(self._t[k + 1] - self._t[k], SHORTEST_GAP)[:, None]
        s = (t - self._t[k])[:, None] / dt
        rise = s * s * (3 - 2 * s) * (self._x[k + 1] - self._x[k])
        return self._x[k] + rise + dt * s * (1 - s) * ((1 - s) * self._v[k] - s * self._v[k + 1])

    def windows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """K instants, and the S × K × 4 × 4 poses of the pieces. Each begins where the last one ended."""
        t = np.repeat(self.t, 2) if len(self.t) == 1 else self.t
        for start in range(0, len(t) - 1, WINDOW):
            times = t[start : start + WINDOW + 1]
            yield times, self.poses(times)

    def poses(self, t: np.ndarray) -> np.ndarray:
        """S × K × 4 × 4, of the pieces at K times."""
        x = self._at(t)
        team = self.scene.team
        all_modes = x[:, len(team.start.q) :]
        modes = [all_modes[:, span] for span in team.mode_slices]
        joints = [_joint_poses(robot, x[:, span]) for robot, span in zip(team.robots, team.slices)]
        bending = {}  # by robot: how its beams move what lies beyond each
        for i, flexure in enumerate(team.flexures):
            if flexure.size:
                bending[i] = flexure.corrections(dict(enumerate(joints[i])), modes[i])

        poses = np.empty((len(self.scene.pieces), len(x), 4, 4))
        for piece, pose in zip(self.scene.pieces, poses):
            if piece.kind == "object":
                pose[:] = _pose(x[:, POSITION], x[:, QUATERNION]) @ piece.placement
                continue
            if piece.motion is not None:
                pose[:] = piece.motion.displacements(t) @ piece.placement
                continue
            if piece.kind != "robot":
                pose[:] = piece.placement
                continue
            frame = joints[piece.owner][piece.joint]
            placement = piece.placement
            if piece.section:  # it is a length of a beam, and moves with its cross-section
                number, place = piece.section
                span = team.flexures[piece.owner].spans[number]
                section = span.poses(modes[piece.owner][:, span.modes], np.array([place]))[:, 0]
                frame = frame @ span.root @ section
                placement = np.linalg.inv(span.root) @ placement
                placement[0, 3] -= place * span.beam.length
            if piece.stage:
                frame = bending[piece.owner][piece.stage] @ frame
            np.matmul(frame.reshape(-1, 4), placement, out=pose.reshape(-1, 4))  # as one product, which is quicker
        return poses


def _coordinates(scene: CollisionScene, samples: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Samples × coordinates, and their rates: the joints, any modes, and any object's position and quaternion."""
    values = [samples["q"]]
    rates = [samples["v"]]
    if scene.team.mode_names:
        values.append(samples["modes"])
        rates.append(samples["mode_rates"])
    if scene.team.body is not None:
        twist = samples["object_twist"]
        quaternion = samples["object_quaternion"]
        values += [samples["object_position"], quaternion]
        rates += [twist[:, :3], _quaternion_rate(quaternion, twist[:, 3:])]
    return np.hstack(values), np.hstack(rates)


def _leading(good: np.ndarray) -> int:
    """How many are true before the first that is not."""
    return len(good) if good.all() else int(np.argmin(good))


def _sag(sizes: np.ndarray) -> np.ndarray:
    """Rows of a time, a change of speed, an angle and a distance: the most that such a path leaves its chord."""
    time, speed_change, angle, distance = sizes.T
    return (time * speed_change + angle * distance) / 4


def _instants(t: np.ndarray, sizes: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """The samples' own, without those that are not needed, and with more where the motion curves."""
    totals = np.vstack([np.zeros(4), np.cumsum(sizes, axis=0)])
    needed = np.ones(len(t), bool)
    for stride in STRIDES:
        straight = np.flatnonzero(_sag(np.diff(totals[::stride], axis=0)) <= SAG)
        needed[straight * stride + stride // 2] = False
    extra = [np.linspace(t[k], t[k + 1], pieces[k] + 1)[1:-1] for k in np.flatnonzero(pieces > 1)]
    return np.sort(np.concatenate([t[needed], *extra]))


def _quaternion_rate(quaternion: np.ndarray, w: np.ndarray) -> np.ndarray:
    vector = quaternion[:, :3]
    scalar = quaternion[:, 3:]
    return np.hstack([scalar * w + np.cross(w, vector), -(w * vector).sum(axis=1, keepdims=True)]) / 2


def _pose(position: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    unit = quaternion / np.linalg.norm(quaternion, axis=1)[:, None]
    generators = np.reshape([pin.skew(axis) for axis in np.eye(3)], (3, 9))
    skew = (unit[:, :3] @ generators).reshape(-1, 3, 3)
    X = np.tile(np.eye(4), (len(position), 1, 1))
    X[:, :3, :3] += 2 * (unit[:, 3, None, None] * skew + skew @ skew)
    X[:, :3, 3] = position
    return X


@functools.lru_cache(maxsize=256)
def _joint_terms(robot: RobotModel) -> np.ndarray:
    """J × 4 × 16: each joint's pose in its parent is linear in 1, q, sin q and 1 − cos q."""
    terms = np.zeros((len(robot.axes), 4, 4, 4))
    for own, axis, slides, X in zip(terms, robot.axes, robot.prismatic, robot.model.jointPlacements.tolist()[1:]):
        own[0] = np.eye(4)
        if slides:
            own[1, :3, 3] = axis
        else:  # Rodrigues' formula
            own[2, :3, :3] = pin.skew(axis)
            own[3] = own[2] @ own[2]
        own[:] = X.homogeneous @ own
    return terms.reshape(-1, 4, 16)


def _joint_poses(robot: RobotModel, q: np.ndarray) -> np.ndarray:
    """Forward kinematics of K configurations at once: a K × 4 × 4 for each joint of the model."""
    angles = (q @ robot.gearing.T + robot.shift).T
    weights = np.stack([np.ones_like(angles), angles, np.sin(angles), 1 - np.cos(angles)], axis=2)
    poses = np.empty((len(angles) + 1, len(q), 4, 4))
    poses[0] = np.eye(4)
    poses[1:] = (weights @ _joint_terms(robot)).reshape(len(angles), -1, 4, 4)
    for joint, parent in enumerate(robot.model.parents):
        if parent:
            poses[joint] = poses[parent] @ poses[joint]
    return poses
