"""The boxes from which a search draws its states. Their axes are in metres."""

import cmath
import math

import numpy as np
from scipy.ndimage import minimum_filter1d

from coop.planning.paths.coordinates import YAW, Z
from coop.planning.search.guide import SPACING, SiteGuide
from coop.planning.search.space import SearchSpace

LEAST_ASIDE = 1.0  # m that a state may lie from a guide, however small the team
CHORD = 0.6  # of the team's radius, either way


class SampleBox:
    """It has the corners `low` and `high`."""

    low: np.ndarray
    high: np.ndarray

    def point(self, x: np.ndarray) -> np.ndarray:
        """Where a state lies in it, or about."""
        raise NotImplementedError

    def state(self, point: np.ndarray, posture: np.ndarray, across: float) -> np.ndarray:
        """What the point does not give is as in the state `posture`, which is narrowest at its yaw plus `across`."""
        raise NotImplementedError


class CoordinateBox(SampleBox):
    """Of the coordinates whose `high` is above their `low`."""

    def __init__(self, space: SearchSpace, low: np.ndarray, high: np.ndarray) -> None:
        self._drawn = high > low
        self._scale = space.scale[self._drawn]
        self.low = self.point(low)
        self.high = self.point(high)

    def point(self, x: np.ndarray) -> np.ndarray:
        return x[self._drawn] * self._scale

    def state(self, point: np.ndarray, posture: np.ndarray, across: float) -> np.ndarray:
        x = posture.copy()
        x[self._drawn] = point / self._scale
        return x


class GuidedBox(SampleBox):
    """Along a guide, aside from it, and the yaw less its bearing.

    A long team lies along a chord of the guide. The less room there is, the less it is drawn aside or askew.
    """

    def __init__(self, space: SearchSpace, guide: SiteGuide, ends: np.ndarray) -> None:
        self._space = space
        self._lengths = guide.lengths
        self._aside = max(space.radius, LEAST_ASIDE)
        self._yaw_scale = space.scale[YAW]
        reach = 1 + int(CHORD * space.radius / SPACING)
        numbers = np.arange(len(guide.places))
        behind = guide.places.take(numbers - reach, mode="clip")
        ahead = guide.places.take(numbers + reach, mode="clip")
        self._places = (behind + 2 * guide.places + ahead) / 4
        self._bearings = np.unwrap(np.angle(ahead - behind))
        self._freedom = np.minimum(minimum_filter1d(guide.room, 2 * reach) / self._aside, 1.0)
        is_near_an_end = np.minimum(guide.lengths, guide.lengths[-1] - guide.lengths) < self._aside
        self._freedom[is_near_an_end] = 1.0  # what is near may be a table that the object passes over

        yaws = [self.point(x)[2] for x in ends]
        quarter_turn = math.pi / 2 * self._yaw_scale
        self.low = np.array([-self._aside, -self._aside, min(yaws) - quarter_turn])
        self.high = np.array([guide.lengths[-1] + self._aside, self._aside, max(yaws) + quarter_turn])

    def point(self, x: np.ndarray) -> np.ndarray:
        centre = self._space.coordinates.plan_view(x).centre
        k = int(np.abs(self._places - centre).argmin())
        local = (centre - self._places[k]) * cmath.exp(-1j * self._bearings[k])
        return np.array([self._lengths[k] + local.real, local.imag, (x[YAW] - self._bearings[k]) * self._yaw_scale])

    def state(self, point: np.ndarray, posture: np.ndarray, across: float) -> np.ndarray:
        along, aside, yaw = point.tolist()
        k = min(int(np.searchsorted(self._lengths, along)), len(self._lengths) - 1)
        freedom = self._freedom[k]
        offset = complex(along - self._lengths[k], freedom * aside)
        centre = self._places[k] + offset * cmath.exp(1j * self._bearings[k])
        yaw /= self._yaw_scale
        askew = math.remainder(yaw + across - math.pi / 2, math.pi)
        x = posture.copy()
        x[YAW] = self._bearings[k] + yaw - (1 - freedom) * askew
        return self._space.coordinates.placed(x, np.array([centre.real, centre.imag, x[Z]]))
