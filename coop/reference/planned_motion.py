"""A timed motion of the whole team, and its file. It is the reference that `coop plan` writes."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coop.errors import InputError
from coop.formats import files
from coop.reference.paths import ReferenceMotion, Spline
from coop.reference.quintics import through

FORMAT_VERSION = 2
CARRY_VERSION = 1  # a motion with no approach and no retreat needs no more
MAX_BYTES = 1024 * files.MEGABYTE
JOINT_ARRAYS = ("q", "v", "a")
POSE_ARRAYS = ("pose", "pose_rate", "pose_acceleration")
SHORTEST_STEP = 1e-9  # s


@dataclass(frozen=True, eq=False)
class PlannedMotion:
    """Values and their first two derivatives at the times `t`. Between two times it is the quintic that they fix."""

    joint_names: list[str]
    t: np.ndarray
    joints: np.ndarray  # 3 × times × n
    pose: np.ndarray | None  # 3 × times × 7: the object's centre of mass, and its quaternion (x, y, z, w)
    held: tuple[float, float] | None = None  # two of the times: the approach ends at one, and the retreat begins at one

    @property
    def duration(self) -> float:
        return float(self.t[-1])

    @property
    def holding_joints(self) -> np.ndarray:
        """With which the team takes hold."""
        take = 0.0 if self.held is None else self.held[0]
        return self.joints[0, np.searchsorted(self.t, take)]

    def _carrying_joints(self) -> np.ndarray:
        """`joints`, but at rest on the grasps during the approach and the retreat."""
        if self.held is None:
            return self.joints
        first, last = np.searchsorted(self.t, self.held)
        return self.joints[:, np.arange(len(self.t)).clip(first, last)]

    def slowed(self, factor: float) -> "PlannedMotion":
        """The same path, taking `factor` times as long."""
        scale = factor ** -np.arange(3.0)[:, None, None]
        pose = None if self.pose is None else self.pose * scale
        held = None if self.held is None else (self.held[0] * factor, self.held[1] * factor)
        return PlannedMotion(self.joint_names, self.t * factor, self.joints * scale, pose, held)

    def reference(self) -> ReferenceMotion:
        """The law is given only the carry, since it has no say in a robot that does not hold."""
        path = None if self.pose is None else hermite(self.t, self.pose)
        servo_joints = None if self.held is None else hermite(self.t, self.joints)
        carrying = hermite(self.t, self._carrying_joints())
        return ReferenceMotion("plan", carrying, path, [self.duration], servo_joints=servo_joints)

    def to_bytes(self) -> bytes:
        """An .npz file, the same for the same motion."""
        arrays = {"format_version": CARRY_VERSION, "joint_names": self.joint_names, "t": self.t}
        if self.held is not None:
            arrays |= {"format_version": FORMAT_VERSION, "held": self.held}
        arrays |= dict(zip(JOINT_ARRAYS, self.joints))
        if self.pose is not None:
            arrays |= dict(zip(POSE_ARRAYS, self.pose))
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                    np.lib.format.write_array(entry, np.asarray(array), allow_pickle=False)
        return content.getvalue()


def hermite(t: np.ndarray, states: np.ndarray) -> Spline:
    """The spline that has these values, rates and accelerations (3 × times × channel)."""
    return Spline(t, through(t, states))


def read_trajectory(path: Path) -> PlannedMotion:
    """From a file of `PlannedMotion.to_bytes`. Raises InputError if it is none."""
    content = files.read_bytes(path, MAX_BYTES)
    try:
        motion = _unpack(content)
        _validate(motion)
    except (OSError, ValueError, KeyError, TypeError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is not a motion that coop plan wrote: {error}") from None
    return motion


def _unpack(content: bytes) -> PlannedMotion:
    with zipfile.ZipFile(io.BytesIO(content)) as listing:
        if sum(entry.file_size for entry in listing.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES // files.MEGABYTE} MB")
    with np.load(io.BytesIO(content)) as archive:
        version = int(archive["format_version"])
        if version > FORMAT_VERSION:
            raise ValueError(f"its format version is {version}, and needs a later release of coop")
        return PlannedMotion(
            joint_names=list(map(str, archive["joint_names"])),
            t=np.array(archive["t"], float),
            joints=np.array([archive[name] for name in JOINT_ARRAYS], float),
            pose=np.array([archive[name] for name in POSE_ARRAYS], float) if "pose" in archive else None,
            held=_two_times(archive["held"]) if "held" in archive else None,
        )


def _two_times(array: np.ndarray) -> tuple[float, float]:
    first, last = np.array(array, float).tolist()
    return first, last


def _validate(motion: PlannedMotion) -> None:
    t = motion.t
    if t.ndim != 1 or len(t) < 2 or t[0] != 0 or not (np.diff(t) > SHORTEST_STEP).all() or not np.isfinite(t[-1]):
        raise ValueError("its times must rise from 0")
    if motion.held is not None and not (np.isin(motion.held, t).all() and motion.held[0] < motion.held[1]):
        raise ValueError("`held` must be two of its times, in order")
    for states, width in ((motion.joints, len(motion.joint_names)), (motion.pose, 7)):
        if states is not None and (states.shape != (3, len(t), width) or not np.isfinite(states).all()):
            raise ValueError(f"its arrays must hold {len(t)} × {width} finite numbers")
