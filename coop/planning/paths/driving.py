"""A curve in a search's coordinates, as differential bases can follow it: each heads along its own track."""

import cmath
import math
from collections.abc import Callable

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import Coordinates
from coop.planning.paths.path import Configuration, PathPiece

Curve = Callable[[float], np.ndarray]

STEP = 1e-4  # of the central difference that gives a track's direction
STILL = 1e-5  # m for each unit of the curve's parameter
SHARPEST = 1.0  # rad, between two points of a track's grid
SPACING = 0.4  # of a PathPiece's first samples
GRID_SPACING = 0.1  # of a track's grid, by default
NO_TURN = 1e-5  # rad
TIE_BREAK = 1e-6  # so that rounding errors do not choose between forwards and reverse


def line(a: np.ndarray, b: np.ndarray, length: float) -> Curve:
    slope = (b - a) / length
    return lambda u: a + u * slope


def velocities(coordinates: Coordinates, curve: Curve, u: float) -> list[complex]:
    """Of the differential bases, for each unit of u."""
    before = coordinates.plan_view(curve(u - STEP)).places
    after = coordinates.plan_view(curve(u + STEP)).places
    return [(after[i] - before[i]) / (2 * STEP) for i in coordinates.wheeled]


class DrivenCurve:
    """Along a curve for u from 0 to `length`. Each base goes forwards or in reverse, whichever starts nearer to its
    entry in `near`; by default, whichever suits the curve's own headings at its two ends. If `centred`, whichever
    is least far from the curve's own heading at the worst, so that its arm has least to turn. A curve that bends
    sharply needs a `grid` of u that follows its bends."""

    def __init__(
        self,
        coordinates: Coordinates,
        curve: Curve,
        length: float,
        near: np.ndarray | None = None,
        *,
        centred: bool = False,
        grid: np.ndarray | None = None,
    ) -> None:
        self.coordinates = coordinates
        self.curve = curve
        self.length = length
        self._tracks: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # of each base that moves: u, and its headings
        if not coordinates.wheeled:
            return
        at_ends = np.array([coordinates.headings(curve(u)) for u in (0.0, length)])
        self._offset = np.zeros(len(coordinates.wheeled)) if near is None else near - at_ends[0]
        if grid is None:
            grid = np.linspace(0, length, 9 + int(length / GRID_SPACING))
        tracks = np.transpose([velocities(coordinates, curve, u) for u in grid])
        for k, track in enumerate(tracks):
            moving = np.abs(track) > STILL
            if not moving.any():
                continue
            angles = np.unwrap(np.angle(track[moving]), period=math.pi)
            if np.abs(np.diff(angles)).max(initial=0) > SHARPEST:
                number = coordinates.wheeled[k]
                raise Blocked(f"{coordinates.team.robots[number].name} would have to slip sideways", [number])
            if centred:
                turns = np.array([coordinates.headings(curve(u))[k] for u in grid[moving]]) - angles
                wanted_turn = 0.5 * (turns.min() + turns.max())
            elif near is None:
                wanted_turn = np.mean(at_ends[:, k] - angles[[0, -1]])
            else:
                wanted_turn = near[k] - angles[0]
            half_turns = round(wanted_turn / math.pi - TIE_BREAK)
            self._tracks[k] = grid[moving], angles + math.pi * half_turns

    def headings(self, u: float) -> np.ndarray:
        if not self.coordinates.wheeled:
            return np.zeros(0)
        headings = self.coordinates.headings(self.curve(u)) + self._offset
        for k, velocity in enumerate(velocities(self.coordinates, self.curve, u)):
            if k in self._tracks:
                headings[k] = np.interp(u, *self._tracks[k])
                if abs(velocity) > STILL:
                    headings[k] += math.remainder(cmath.phase(velocity) - headings[k], math.pi)
        return headings

    def at(self, u: float) -> Configuration:
        return self.coordinates.configuration(self.curve(u), self.headings(u))

    def piece(self, start: float = 0.0, end: float | None = None) -> PathPiece:
        end = self.length if end is None else end
        return PathPiece(self.at, np.linspace(start, end, 2 + int((end - start) / SPACING)))


def spin(coordinates: Coordinates, x: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[PathPiece]:
    """The differential bases turn on the spot, if they need to."""
    angle = np.abs(after - before).max(initial=0)
    if angle < NO_TURN:
        return []
    samples = np.linspace(0, 1, 2 + int(angle / SPACING))
    return [PathPiece(lambda u: coordinates.configuration(x, before + u * (after - before)), samples)]
