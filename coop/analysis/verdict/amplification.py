"""How much a disturbance of the positions grows on the way, wherever it is put in."""

from dataclasses import dataclass

import numpy as np

from coop.analysis.verdict.twins import AMPLIFIED, POSITIONS, Leg, Twins
from coop.simulation.branching import Branch, moved, rescaled
from coop.simulation.data import Data

SIZE = 1e-5  # m or rad: far above the error of the run's own solver
LARGEST = AMPLIFIED * SIZE  # beyond this it is scaled down. Any sooner, and jumps of chatter would multiply up


@dataclass(frozen=True, eq=False)
class Amplification:
    gain: float
    since: Data  # where the disturbance that grew most was put in
    time: float  # at which it was largest
    linear: bool  # false if it grew by a jump, which a smaller disturbance makes too
    legs: list[Leg]


async def measure_amplification(twins: Twins, way: list[Branch]) -> Amplification:
    """One twin follows the `way` leg by leg. Where it has shrunk and is still shrinking, a fresh one takes over."""
    found = Amplification(1.0, way[0].start, 0.0, True, [])
    twin = None
    for base in way:
        fresh = twin is None
        if twin is None:
            began = base.start
            twin = _fresh_twin(twins, began)
        leg = await twins.beside(base, twin)
        sizes = leg.distance()
        if not sizes[:1].any():
            break
        if fresh:
            unit = sizes[0]
        gains = sizes / unit
        found.legs.append(leg)
        if gains.max() > found.gain:
            crossed = found.gain <= AMPLIFIED < gains.max()
            linear = await twins.is_linear(leg, dict.fromkeys(POSITIONS, 1.0)) if crossed else found.linear
            found = Amplification(float(gains.max()), began, float(leg.t[gains.argmax()]), linear, found.legs)
        if base.end is None or leg.twin.end is None or not leg.whole:
            break
        earlier, later = (half.max(initial=0) for half in np.array_split(sizes, 2))
        twin = None
        if later > LARGEST:
            twin = rescaled(twins.simulator, base.end, leg.twin.end, SIZE / later)
            unit *= SIZE / later
        elif later > min(unit / 2, earlier):
            twin = leg.twin.end
    return found


def _fresh_twin(twins: Twins, start: Data) -> Data:
    return moved(start, SIZE * twins.disturbance(start, only_positions=True))


async def response(twins: Twins, start: Data) -> np.ndarray:
    """2 × N: the times of the run, and the size of the error that a disturbance of size 1 at its start leaves."""
    leg = await twins.beside(Branch(start, twins.run, None, twins.interval, 0), _fresh_twin(twins, start))
    sizes = leg.size("error")
    return np.array([leg.t, sizes / sizes[:1].max(initial=1e-300)])
