"""A table or a recording of timed poses.

A step of over 180° between two rows is taken as a wrap-around, not a real turn, in two cases:

- the rows are less than 0.25 s apart;
- the column stays within one turn, and the short way round is either under 6°, or at most 45° and in the direction of
  the steps beside it. This gives a warning.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coop.errors import InputError, located
from coop.formats.logs.lost_frames import without_lost_poses
from coop.formats.logs.pose_columns import ANGLES, QUATERNION, choose_poses, find_columns, unused_columns, wanted_poses
from coop.formats.logs.samples import ONE_TURN, SPARSE, LogSamples
from coop.formats.logs.sources import read_sheets
from coop.formats.logs.timed import timed_samples
from coop.formats.tables.sheet import Sheet, Topic

TURN = 2 * np.pi
MAX_TURN = 1e4  # rad, over a whole table
ROUNDING = 1e-3  # rad, of an angle as it is typed
SLIGHT_WRAP = np.pi / 4 + ROUNDING  # the short way round, which is a wrap if the motion goes on that way
SURE_WRAP = 0.1  # rad, likewise in any case
LENGTH_TOLERANCE = 0.02  # of a quaternion
HALF_TURN = 0.005  # the dot product of two quaternions, below which they are half a turn apart
END_TIME = 0.1  # s, over which the final speed is measured
LEAST_FINAL_SPEED = 0.05  # m/s
MOST_ANGLE_NOTES = 5


@dataclass(frozen=True, eq=False)
class PoseTable:
    times: np.ndarray  # from the first row; they begin later than zero if the first frames were lost
    positions: np.ndarray
    quaternions: np.ndarray | None  # x, y, z, w
    ignored: list[str]  # columns
    angles: np.ndarray | None = None  # roll, pitch and yaw where they are given, with every whole turn
    notes: tuple[str, ...] = ()  # what was assumed or repaired
    lines: tuple[int, ...] = ()  # of each row, in the file
    x_column: str = "x"
    topic: Topic | None = None

    def final_speed(self) -> float:
        """Zero unless the rows end in a motion that would cover a tenth of their range in a second."""
        if self.times[-1] - self.times[-2] >= SPARSE:
            return 0.0
        row = max(int(np.searchsorted(self.times, self.times[-1] - END_TIME)) - 1, 0)
        distance = np.linalg.norm(self.positions[-1] - self.positions[row])
        speed = float(distance / (self.times[-1] - self.times[row]))
        extent = np.ptp(self.positions, axis=0).max()
        return speed if speed > max(extent / 10, LEAST_FINAL_SPEED) else 0.0

    def from_time_zero(self) -> "PoseTable":
        """With the first pose held over the frames that were lost before it."""
        if self.times[0] == 0:
            return self
        rows = np.r_[0, : len(self.times)]
        return dataclasses.replace(
            self,
            times=np.r_[0.0, self.times],
            positions=self.positions[rows],
            quaternions=None if self.quaternions is None else self.quaternions[rows],
            angles=None if self.angles is None else self.angles[rows],
            lines=self.lines[:1] + self.lines,
        )


def read_pose_table(path: Path, topic: str | None = None, key: str = "reference.topic") -> PoseTable:
    """The poses of any table or recording, without its lost frames and with its times repaired.

    Args:
        path: The file, or a bag's folder.
        topic: Chooses among the poses of a recording.
        key: What messages call `topic`.

    Raises:
        InputError: It cannot be read in just one way. The message names the row or the column.
    """
    with located(path):
        sheet, other_topics = choose_poses(read_sheets(path, wanted_poses(topic)), topic, key)
        columns = find_columns(sheet)
        _check_count(len(sheet.rows))
        samples = _read_samples(sheet, columns)
        _check_count(len(samples))
        start = samples.times[0]
        samples = without_lost_poses(samples, has_quaternion="qw" in columns)
        quaternions, angles, notes = _orientations(samples, columns)
    if len(notes) > MOST_ANGLE_NOTES:
        notes[MOST_ANGLE_NOTES:] = [f"{len(notes) - MOST_ANGLE_NOTES} more turns are in doubt likewise"]
    return PoseTable(
        times=samples.times - start,
        positions=samples.values[:, :3],
        quaternions=quaternions,
        ignored=unused_columns(sheet, columns) + other_topics,
        angles=angles,
        notes=(*sheet.notes, *samples.notes, *notes),
        lines=tuple(samples.lines.tolist()),
        x_column=sheet.headings[columns["x"]].text,
        topic=sheet.topic,
    )


def _check_count(count: int) -> None:
    if count < 2:
        raise InputError(f"has {count} {'row' if count == 1 else 'rows'} of poses; it needs at least 2")


def _read_samples(sheet: Sheet, columns: dict[str, int]) -> LogSamples:
    """The position, and then the quaternion or such angles as there are."""
    kinds = dict.fromkeys("xyz", "length") | dict.fromkeys(QUATERNION, "number") | dict.fromkeys(ANGLES, "angle")
    names = [name for name in kinds if name in columns]
    places = [columns[name] for name in names]
    values = sheet.numbers(places, [kinds[name] for name in names])
    if "qw" in columns:
        values[:, 3:] = without_flips(values[:, 3:])
    return timed_samples(sheet, columns["t"], places, values, measured=np.ones(len(places), bool))


def without_flips(quaternions: np.ndarray) -> np.ndarray:
    """The same rotations, each with the sign that is nearer the one before, so that they can be compared."""
    flips = np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1)
    return quaternions * np.cumprod(np.r_[1, flips])[:, None]


def _orientations(
    samples: LogSamples, columns: dict[str, int]
) -> tuple[np.ndarray | None, np.ndarray | None, list[str]]:
    """The quaternions and the angles, as far as the table gives them; and notes of turns that are in doubt."""
    from scipy.spatial.transform import Rotation

    if "qw" in columns:
        quaternions, notes = _unit_quaternions(samples)
        return quaternions, None, notes
    if columns.keys().isdisjoint(ANGLES):
        return None, None, []
    angles = np.zeros((len(samples), 3))
    notes = []
    for axis, name in enumerate(ANGLES):
        if name in columns:
            angles[:, axis], own = _continuous_angle(samples, columns[name], name)
            notes += own
    return Rotation.from_euler("xyz", angles).as_quat(), angles, notes


def _unit_quaternions(samples: LogSamples) -> tuple[np.ndarray, list[str]]:
    lengths = np.linalg.norm(samples.values[:, 3:], axis=1)
    is_wrong = np.abs(lengths - 1) > LENGTH_TOLERANCE
    if is_wrong.any():
        row = is_wrong.argmax()
        raise InputError(f"{samples.place(row)}: the quaternion's length is {lengths[row]:.3g}, not 1")
    quaternions = samples.values[:, 3:] / lengths[:, None]
    is_half_turn = np.abs((quaternions[1:] * quaternions[:-1]).sum(axis=1)) < HALF_TURN
    notes = []
    if is_half_turn.any():
        place = samples.place(is_half_turn.argmax() + 1)
        notes.append(f"{place} is half a turn from the row before, either way round; add a row between")
    return quaternions, notes


def _continuous_angle(samples: LogSamples, column: int, name: str) -> tuple[np.ndarray, list[str]]:
    """As written, except where a log counts within one turn; and notes of the steps that are in doubt."""
    angle = samples.values[:, samples.columns.index(column)].copy()
    largest = np.abs(angle).argmax()
    if abs(angle[largest]) > ONE_TURN and not samples.sheet.has_unit(column):
        raise InputError(
            f"{samples.place(largest)}: {name} = {angle[largest]:g} looks like degrees; "
            f"call the column '{name} (deg)', or '{name} (rad)' if it is not"
        )

    steps = np.diff(angle)
    is_long = np.abs(steps) > np.pi + ROUNDING
    whole_turns = np.where(is_long, TURN * np.round(steps / TURN), 0)
    short_ways = steps - whole_turns
    wraps = is_long & (np.diff(samples.times) < SPARSE)
    notes = []
    if _is_within_one_turn(angle):
        ordinary = np.pad(np.where(is_long, 0, steps), 1)
        for k in np.flatnonzero(is_long & ~wraps):
            goes_on = (ordinary[k] + ordinary[k + 2]) * short_ways[k] > 0
            is_slight = abs(short_ways[k]) < SLIGHT_WRAP
            wraps[k] = is_slight and (goes_on or abs(short_ways[k]) < SURE_WRAP)
            if goes_on or is_slight:
                taken = short_ways[k] if wraps[k] else steps[k]
                other = steps[k] if wraps[k] else short_ways[k]
                notes.append(
                    f"{samples.place(k + 1)}: {name} is taken to turn by {np.degrees(taken):.4g}°, "
                    f"not by {np.degrees(other):.4g}°; "
                    "to settle it, add a row between, or let the angle count on past a whole turn"
                )
    angle[1:] -= np.cumsum(np.where(wraps, whole_turns, 0))
    if np.abs(np.diff(angle)).sum() > MAX_TURN:
        raise InputError(f"{name} turns by more than the limit of {MAX_TURN:g} rad in all")
    return angle, notes


def _is_within_one_turn(angle: np.ndarray) -> bool:
    is_signed = np.abs(angle).max() < np.pi + ROUNDING
    is_unsigned = angle.min() >= 0 and angle.max() < TURN - ROUNDING
    return bool(is_signed or is_unsigned)
