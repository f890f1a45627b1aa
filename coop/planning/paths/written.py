"""The path that a scenario's own reference describes, for the whole team and without its timing."""

import itertools
import math

import numpy as np

from coop.errors import InputError
from coop.model.contact.collision_scene import CollisionScene
from coop.model.model import Model
from coop.model.motion.reference import SAME_START, reference_record, seek
from coop.planning.failure import Blocked, NoPlan, place_text
from coop.planning.paths.coordinates import POSE_SIZE, YAW
from coop.planning.paths.driving import Curve, DrivenCurve, spin
from coop.planning.paths.formation import Formation
from coop.planning.paths.path import Configuration, PathPiece, Segment, trace
from coop.reference.paths import FOREVER

FEWEST_FIRST_SAMPLES = 101
SAMPLES_PER_SECOND = 20  # beyond those
MOST_FIRST_SAMPLES = 10_000
MOST_SKID = 0.01  # m sideways, for each unit of the path
TRACK_INTERVALS = 200  # at least, of a differential base's track along a segment


def gives_joints(model: Model) -> bool:
    return model.reference.path is None or model.reference.type == "plan"


def as_written(model: Model) -> PathPiece:
    """Over time: to its last waypoint or row, or else to the end of the run. Without the reference's offset."""
    team = model.team
    reference = model.reference
    record = reference_record(team, reference)
    last_break = (reference.path or reference.joints).breaks[-1]
    end = float(last_break) if last_break < FOREVER else team.scenario.duration

    def at(t: float) -> Configuration:
        motion = seek(record, t).desired
        if team.body is None:
            return Configuration(record.joints.value.copy(), np.zeros(3), np.eye(3))
        return Configuration(record.joints.value.copy(), np.array(motion.position), np.array(motion.rotation))

    miss = np.abs(at(0.0).flat() - Configuration.start_of(team).flat()).max()
    if miss > 0.5 * SAME_START:
        raise InputError(f"the reference begins {miss:.3g} m or rad from the team's start, so it is no path to time")
    times = np.linspace(0, end, min(FEWEST_FIRST_SAMPLES + int(SAMPLES_PER_SECOND * end), MOST_FIRST_SAMPLES))
    if reference.type == "waypoints":  # so that none is missed, however briefly it is visited
        times = np.union1d(times, team.scenario.reference.times or ())
    return PathPiece(at, times)


def written_path(model: Model) -> list[Segment]:
    """Raises NoPlan if the team cannot follow it, or collides on it."""
    team = model.team
    segments = _for_the_team(model)
    scene = CollisionScene(team, object_rests=team.scenario.plant.contact)
    for configuration in (segment.configuration(s) for segment in segments for s in segment.knots):
        collision = scene.collision(*configuration)
        if not collision:
            continue
        names = " and ".join(collision.names)
        if team.body is None:
            raise NoPlan(f"on the path as written, {names} collide")
        raise Blocked(
            f"on the path as written, with the object at {place_text(configuration.position)}, {names} collide; "
            "with a [goal], a way round is searched for",
            scene.robots_in(collision.pair),
        )
    return segments


def _for_the_team(model: Model) -> list[Segment]:
    segments = trace([as_written(model)])
    if not segments:
        raise InputError("there is nothing to plan: give a [goal], or a [reference] that moves")
    if gives_joints(model):
        _check_rolling(model, segments)
        return segments
    refusals = []
    centrings = [False, True] if any(robot.wheeled for robot in model.team.robots) else [False]
    for yielding, centred in itertools.product([False, True], centrings):
        try:
            formation = Formation(model.team, yielding=yielding, led=False).relaxed()
            return trace(_carried(formation, segments, centred))
        except NoPlan as why:
            refusals.append(why)
    raise refusals[0]


def _check_rolling(model: Model, segments: list[Segment]) -> None:
    for robot, span in zip(model.team.robots, model.team.slices):
        if not robot.wheeled:
            continue
        for segment in segments:
            yaw = segment(segment.knots)[:, span][:, 2]
            slope = segment(segment.knots, 1)[:, span]
            sideways = slope[:, 1] * np.cos(yaw) - slope[:, 0] * np.sin(yaw)
            if np.abs(sideways).max() > MOST_SKID:
                raise NoPlan(f"on the reference's joints, {robot.name} would have to slip sideways")


def _curve(formation: Formation, segment: Segment, yaw: float) -> Curve:
    """The bases keep their places beside the object. The yaw is counted on from `yaw`."""
    wrapped = [formation.angles(segment.configuration(s).rotation)[0] for s in segment.knots]
    yaws = np.unwrap([yaw, *wrapped])[1:]

    def curve(s: float) -> np.ndarray:
        pose = segment.configuration(s)
        x = np.concatenate([pose.position, formation.angles(pose.rotation), formation.start[POSE_SIZE:]])
        near = float(np.interp(s, segment.knots, yaws))
        x[YAW] = near + math.remainder(x[YAW] - near, math.tau)
        return x

    return curve


def _located(drive: DrivenCurve, samples: np.ndarray) -> PathPiece:
    """A piece that says where it is blocked."""

    def at(s: float) -> Configuration:
        try:
            return drive.at(s)
        except Blocked as why:
            raise why.after(f"with the object at {place_text(drive.curve(s)[:3])}, ") from None

    return PathPiece(at, samples)


def _carried(formation: Formation, segments: list[Segment], centred: bool) -> list[PathPiece]:
    """The whole team's path, from the object's."""
    pieces = []
    yaw = 0.0
    headings = formation.headings(formation.start)
    for segment in segments:
        curve = _curve(formation, segment, yaw)
        grid = segment.grid(TRACK_INTERVALS)
        drive = DrivenCurve(formation, curve, segment.length, headings, centred=centred, grid=grid)
        pieces += spin(formation, curve(0.0), headings, drive.headings(0.0))
        pieces.append(_located(drive, segment.knots))
        yaw = curve(segment.length)[YAW]
        headings = drive.headings(segment.length)
    return pieces
