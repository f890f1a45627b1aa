"""Passages: the middle lines of the gaps between obstacles. Random poses seldom fit a door, so those near a line are
moved onto it, square to the gap. Once a posture is seen to pass that gap, they take that posture too."""

import math

import numpy as np

from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import YAW, Z, with_posture_of
from coop.planning.search.gaps import Gaps
from coop.planning.search.space import DEGREES, SearchSpace

# A pose is moved onto a gap's middle line if it is within both of these
ASIDE = 0.7  # m
ASKEW = 0.5  # rad; half of it for a team that would pass broadside
KEEPS_POSTURE = 0.9  # beyond this share of either, it keeps its own posture, so that others are still tried

PASSAGE = (0.0, -0.4, 0.4, -0.8, 0.8)  # of the team's radius: places along a line at which a posture must be free
QUARTER_TURN = math.pi / 2


def narrowest_way(space: SearchSpace, x: np.ndarray) -> tuple[float, float]:
    """The level direction in which a state is narrowest, as an angle less its yaw; and its width that way."""
    axis = np.angle(space.coordinates.axes(x)[-1]) if space.coordinates.mobile else 0.0
    reach = space.reach(x, DEGREES + axis).max(axis=0)
    widths = reach[:180] + reach[180:]
    k = int(widths.round(6).argmin())
    return float(DEGREES[k] + axis - x[YAW]), float(widths[k])


class Passages:
    """For states with about the outline of one `posture`, which is narrowest at its yaw plus `across`."""

    def __init__(self, space: SearchSpace, gaps: Gaps, posture: np.ndarray) -> None:
        self._space = space
        self._coordinates = space.coordinates
        self._gaps = gaps
        self._posture = posture
        self._fits: dict[tuple[int, int], np.ndarray | None] = {}  # by the gap, and the team's quarter turns in it
        self.across, _ = narrowest_way(space, posture)
        reach = space.reach(posture, self.across + posture[YAW] + QUARTER_TURN * np.arange(4)).max(axis=0)
        self._off_centre = 0.5 * (reach - np.roll(reach, 2))

    def snap(self, x: np.ndarray) -> tuple[np.ndarray, bool]:
        """x, moved onto the middle line that it fits best, if it is near one; and whether it is known to pass there."""
        centres, normals = self._gaps
        if not len(centres):
            return x, False
        centre = self._coordinates.plan_view(x).centre
        local = (centre - centres) / normals  # across each gap, and along its line
        askew = np.angle(normals) - self.across - x[YAW]
        quarters = np.round(askew / QUARTER_TURN).astype(int)
        askew -= quarters * QUARTER_TURN
        aside = local.real + np.take(self._off_centre, quarters % 4)
        misfit = np.maximum(np.abs(aside) / ASIDE, np.abs(askew) / ASKEW * (1 + quarters % 2))
        misfit[np.abs(local.imag) > 2 * self._space.radius] = math.inf
        gap = int(misfit.argmin())
        if misfit[gap] > 1:
            return x, False

        x = x.copy()
        x[YAW] += askew[gap]
        fit = self._known_fit(gap, int(quarters[gap]) % 4, x)
        if fit is None or misfit[gap] > KEEPS_POSTURE:
            return self._at(x, centre - aside[gap] * normals[gap]), False
        along = 1j * normals[gap] * local[gap].imag
        return self._at(with_posture_of(fit, x), self._coordinates.plan_view(fit).centre + along), True

    def _at(self, x: np.ndarray, place: complex) -> np.ndarray:
        return self._coordinates.placed(x, np.array([place.real, place.imag, x[Z]]))

    def _known_fit(self, gap: int, quarters: int, x: np.ndarray) -> np.ndarray | None:
        """The first posture that was seen to pass. Its own is tried first, and then that of each x."""
        key = (gap, quarters)
        own = with_posture_of(self._posture, x)
        if key not in self._fits:
            self._fits[key] = self._fit(gap, own)
        if self._fits[key] is None and (x != own).any():
            self._fits[key] = self._fit(gap, x)
        return self._fits[key]

    def _fit(self, gap: int, x: np.ndarray) -> np.ndarray | None:
        """x's posture in the middle of the gap, if it passes."""
        space = self._space
        centre = self._gaps.centres[gap]
        normal = self._gaps.normals[gap]
        try:
            left, right = space.reach(self._at(x, centre), np.angle([normal, -normal])).max(axis=0)
        except Blocked:
            return None
        centre -= 0.5 * (left - right) * normal
        places = [centre + 1j * normal * space.radius * along for along in PASSAGE]
        if all(space.is_free(self._at(x, place)) for place in places):
            return self._at(x, centre)
        return None
