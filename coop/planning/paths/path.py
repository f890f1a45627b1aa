"""A path of the whole team with no timing: smooth segments, between which the team must stop."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation

from coop.model.team import Team
from coop.planning.failure import NoPlan

LONGEST_CHORD = 0.15  # m or rad, over all coordinates
SHORTEST_CHORD = 4e-4
SAME = 2e-5  # two samples as near as this are one
BEND = 0.06  # rad between two chords, above which they are halved
KINK = 0.5  # and above which, if they cannot be, the team stops there
ALONE = 0.1  # as it does above BEND, if the chords nearby turn by less than this share of that
KINK_WIDTH = 5 * SHORTEST_CHORD  # two kinks as near as this are one
UNEVEN = 3  # a chord that is so many times as long as its neighbour is halved too
MAX_SAMPLES = 40_000
MOST_HALVINGS = 40
OFF_CENTRE = 0.381966  # of an interval: the golden section, which no whole number of periods fits
DEGREE = 5

# The parts of a Segment's y
JOINTS = slice(None, -7)
POSE = slice(-7, None)
POSITION = slice(-7, -4)
QUATERNION = slice(-4, None)


class Configuration(NamedTuple):
    """The joints, and the pose of the object's centre of mass."""

    q: np.ndarray
    position: np.ndarray
    rotation: np.ndarray

    @classmethod
    def start_of(cls, team: Team) -> Self:
        return cls(team.start.q, team.start.position, team.start.rotation)

    def flat(self) -> np.ndarray:
        return np.concatenate([self.q, self.position, self.rotation.ravel()])


class PathPiece(NamedTuple):
    """A continuous curve, and values of its parameter between which it does nothing unexpected."""

    at: Callable[[float], Configuration]
    first_samples: np.ndarray

    def at_share(self, share: float) -> Configuration:
        """From 0 at its beginning to 1 at its end."""
        return self.at((1 - share) * self.first_samples[0] + share * self.first_samples[-1])

    def backwards(self) -> "PathPiece":
        return PathPiece(lambda u: self.at(-u), -self.first_samples[::-1])


class Segment:
    """y(s) = (q, position, quaternion): a quintic spline through samples, with s the length along it."""

    def __init__(self, samples: np.ndarray) -> None:
        self.knots = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(samples, axis=0), axis=1))]
        self.length = float(self.knots[-1])
        self._first = samples[0]
        self._spline = make_interp_spline(self.knots, samples - samples[0], k=min(DEGREE, len(samples) - 1))

    def __call__(self, s: np.ndarray | float, order: int = 0) -> np.ndarray:
        """y, or its derivative of that order."""
        if order == 0:
            return self._first + self._spline(s)
        return self._spline(s, order)

    def configuration(self, s: float) -> Configuration:
        y = self(s)
        return Configuration(y[JOINTS], y[POSITION], Rotation.from_quat(y[QUATERNION]).as_matrix())

    def grid(self, least: int) -> np.ndarray:
        """Values of s: the knots, and more between them, so that there are at least so many intervals."""
        counts = np.maximum(np.ceil(np.diff(self.knots) * least / self.length).astype(int), 2)
        parts = [np.linspace(a, b, n, endpoint=False) for a, b, n in zip(self.knots, self.knots[1:], counts)]
        return np.concatenate([*parts, [self.length]])


def trace(pieces: Sequence[PathPiece]) -> list[Segment]:
    """Each piece begins where the last one ends. It gives a segment, or one for each part between its kinks."""
    segments = []
    last = None
    for piece in pieces:
        for run in _split(_sample(piece)):
            quaternions = _continuous_quaternions(run[:, -9:].reshape(-1, 3, 3), last)
            segments.append(Segment(np.hstack([run[:, :-9], quaternions])))
            last = quaternions[-1]
    return segments


def _continuous_quaternions(rotations: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """Each has the sign that puts it nearer to the one before, and the first is near `last`."""
    quaternions = Rotation.from_matrix(rotations).as_quat()
    before = np.vstack([quaternions[0] if last is None else last, quaternions[:-1]])
    flips = np.where((quaternions * before).sum(axis=1) < 0, -1, 1)
    return quaternions * np.cumprod(flips)[:, None]


def _distinct(y: np.ndarray) -> np.ndarray:
    """The first of each run of samples that are one."""
    kept = [0]
    for i in range(1, len(y)):
        if np.linalg.norm(y[i] - y[kept[-1]]) > SAME:
            kept.append(i)
    return np.array(kept)


def _shape(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length of each chord, and the angle by which the chords turn at each sample."""
    chords = np.diff(y, axis=0)
    lengths = np.linalg.norm(chords, axis=1)
    cosines = (chords[1:] * chords[:-1]).sum(axis=1) / (lengths[1:] * lengths[:-1] + 1e-300)
    return lengths, np.r_[0.0, np.arccos(cosines.clip(-1, 1)), 0.0]


def _rough(y: np.ndarray) -> np.ndarray:
    """Which chords are to be halved."""
    lengths, angles = _shape(y)
    rough = (np.maximum(angles[1:], angles[:-1]) > BEND) | (lengths > LONGEST_CHORD)
    shorter_neighbour = np.minimum(np.r_[np.inf, lengths[:-1]], np.r_[lengths[1:], np.inf])
    rough |= lengths > UNEVEN * shorter_neighbour
    return rough & (lengths > SHORTEST_CHORD)


def _sample(piece: PathPiece) -> np.ndarray:
    """Two samples that are one lie in a pause, or on either side of a reversal. A look between them tells which."""
    u = np.asarray(piece.first_samples, float)
    y = np.array([piece.at(value).flat() for value in u])
    paused = np.zeros(len(u), bool)  # until the next sample
    for _ in range(MOST_HALVINGS):
        shares = np.zeros(len(u))  # of the way to the next sample, at which to look; 0 for no look
        coincide = np.linalg.norm(np.diff(y, axis=0), axis=1) <= SAME
        shares[:-1] = np.where(coincide & ~paused[:-1], OFF_CENTRE, 0.0)
        kept = _distinct(y)
        points = y[:1]
        if len(kept) > 1:
            points = y[[*kept[:-1], -1]]
            shares[kept[1:][_rough(points)] - 1] = 0.5
        cut = np.flatnonzero(shares)
        if not len(cut):
            return points
        if len(points) + len(cut) > MAX_SAMPLES:
            raise NoPlan(f"the path is too long or too rough to time: it needs more than {MAX_SAMPLES:,} samples")
        between = (1 - shares[cut]) * u[cut] + shares[cut] * u[cut + 1]
        new = np.array([piece.at(value).flat() for value in between])
        paused[cut] = (shares[cut] == OFF_CENTRE) & (np.linalg.norm(new - y[cut], axis=1) <= SAME)
        u = np.insert(u, cut + 1, between)
        y = np.insert(y, cut + 1, new, axis=0)
        paused = np.insert(paused, cut + 1, paused[cut])
    raise NoPlan("the joints would have to jump, at a singularity or at the edge of an arm's reach")


def _kinks(angles: np.ndarray) -> list[int]:
    """The sharpest first. A slight one, as where a joint meets its limit, stands alone, as no tight bend does."""
    padded = np.pad(angles, 2)
    nearby = np.maximum(padded[:-4], padded[4:])  # not the next, with which it may share its angle
    is_kink = (angles > KINK) | ((angles > BEND) & (nearby < ALONE * angles))
    return [i for i in np.argsort(-angles).tolist() if is_kink[i]]


def _split(y: np.ndarray) -> list[np.ndarray]:
    """The samples that crowd round a kink are left out, but for the sharpest."""
    if len(y) < 2:
        return []
    lengths, angles = _shape(y)
    s = np.r_[0.0, np.cumsum(lengths)]
    kept = np.ones(len(y), bool)
    stops = [0, len(y) - 1]
    for i in _kinks(angles):
        if np.abs(s[stops] - s[i]).min() > KINK_WIDTH:
            stops.append(i)
        kept &= np.abs(s - s[i]) > KINK_WIDTH / 2
    kept[stops] = True
    return [y[a : b + 1][kept[a : b + 1]] for a, b in itertools.pairwise(sorted(stops))]
