"""Noise for each joint."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop


class Listening(coop.Controller):
    signals = ("q", "v")

    def torque(self, s):
        self.q = s.q
        self.v = s.v
        return s.model.gravity


def pair(noise):
    robots = [{"model": "pp", "base": {"mass": 20.0, "pose": [0, y, 0]}} for y in (0, 5)]
    tables = {"controller": {"rate": 100}, "plant": {"noise": noise}, "simulation": {"judge": False}}
    return coop.load_scenario({"duration": 10.0, "robots": robots, **tables})


@pytest.mark.usefixtures("motion_only")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, 2], [0, 0, 0, 1, 2] * 2),
        ([1, 2, 3, 0, 5], [1, 2, 3, 0, 5] * 2),
        (list(range(10)), list(range(10))),
    ],
    ids=["an arm", "a robot", "the team"],
)
def test_each_coordinate_has_its_own_deviation(given, expected):
    unit = 1e-3
    result = coop.simulate(pair({"q": unit * np.array(given), "v": 2 * unit * np.array(given)}), controller=Listening)
    assert_allclose((result.arrays["signal_q"] - result.q).std(axis=0) / unit, expected, rtol=0.1)
    assert_allclose((result.arrays["signal_v"] - result.v).std(axis=0) / (2 * unit), expected, rtol=0.1)


def test_a_list_of_another_length_is_refused():
    with pytest.raises(coop.InputError, match=r"2 for the joints of .*, or 5 with its base's first, or 10 for the"):
        coop.simulate(pair({"v": [0.1] * 3}))
