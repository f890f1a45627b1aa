"""A trace never changes a result: whole runs of users' laws, against the same runs with tracing switched off."""

import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import coop
import coop.tracing.numbers

SHORT = {"duration": 0.3, "controller.rate": 200, "reference.offset": [0.01, 0, 0], "simulation.judge": False}
LATE = 0.2  # s
SETTINGS = {"gain": 30.0}
calls = 0


class Plain(coop.Controller):
    def push(self, s):
        return 0.0

    def torque(self, s):
        return s.computed_torque(s.acceleration_for(self.push(s) - 30 * s.error - 10 * s.error_rate))


class LateBranch(Plain):
    def push(self, s):
        if s.t > LATE:
            return np.linalg.solve(2 * np.eye(6) + np.outer(s.error, s.error), np.ones(6))
        return np.zeros(6)


class ReadsAGlobal(Plain):
    def push(self, s):
        return SETTINGS["gain"] * s.error**2


class AsksForCompiling(Plain):
    compiled = True


class Integrates(Plain):
    def setup(self, s):
        self.total = np.zeros(6)

    def push(self, s):
        self.total += s.error
        return -self.total


class RemembersLate(Plain):
    def push(self, s):
        if s.t > LATE:
            self.count = getattr(self, "count", 0) + 1
        return 0.01 * getattr(self, "count", 0)


class RemembersInASignal(Plain):
    signals = ("last",)

    def setup(self, s):
        self.last = np.zeros(6)

    def push(self, s):
        self.last = 0.5 * self.last + s.error
        return -self.last


class KeepsAList(Plain):
    def setup(self, s):
        self.errors = []

    def push(self, s):
        self.errors.append(s.error)
        return -self.errors[len(self.errors) // 2]


class CountsInAGlobal(Plain):
    def setup(self, s):
        global calls
        calls = 0

    def push(self, s):
        global calls
        if s.t > LATE:
            calls += 1
        return 0.01 * calls


class CountsInAClosure(Plain):
    def setup(self, s):
        count = 0

        def counter():
            nonlocal count
            count += 1
            return count

        self.counter = counter

    def push(self, s):
        return 0.001 * self.counter()


class CountsWithAnIterator(Plain):
    def setup(self, s):
        self.numbers = itertools.count()

    def push(self, s):
        return 0.001 * next(self.numbers)


class Draws(Plain):
    def setup(self, s):
        self.random = np.random.default_rng(3)

    def push(self, s):
        return self.random.normal(size=6)


class DrawsLate(Plain):
    def setup(self, s):
        np.random.seed(3)

    def push(self, s):
        return np.random.normal() if s.t > LATE else 0.0


class DrawsWithPython(Plain):
    def setup(self, s):
        random.seed(3)

    def push(self, s):
        return random.random()


class PrintsLate(Plain):
    def push(self, s):
        if s.t > LATE:
            print("late")
        return 0.0


def notes_of(result):
    return [note for note in result.summary.notes if "runs as Python" in note]


def same_in_python(scenario, law):
    result = coop.simulate(scenario, controller=law)
    in_python = coop.simulate(scenario.replace({"simulation.trace": False}), controller=law)
    assert_allclose(result.tau, in_python.tau, rtol=0, atol=1e-7)
    assert_allclose(result.error, in_python.error, rtol=0, atol=1e-11)
    assert not notes_of(in_python)
    return result


@pytest.mark.parametrize("law", [Plain, LateBranch, ReadsAGlobal, AsksForCompiling])
def test_a_pure_law_is_traced(carry, law):
    assert not notes_of(same_in_python(carry.replace(SHORT), law))


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (Integrates, "array that it keeps"),
        (RemembersLate, "sets the attribute count"),
        (RemembersInASignal, "an earlier call left in the attribute last"),
        (KeepsAList, "changes a list"),
        (CountsInAGlobal, "global"),
        (CountsInAClosure, "nonlocal"),
        (CountsWithAnIterator, "iterator"),
        (Draws, "Generator"),
        (DrawsLate, "normal"),
        (DrawsWithPython, "random"),
        (PrintsLate, "print"),
    ],
)
def test_any_other_runs_as_python_and_one_line_says_why(carry, law, cause):
    (note,) = notes_of(same_in_python(carry.replace(SHORT), law))
    assert note.startswith(f"{law.__name__} runs as Python")
    assert cause in note


def test_a_global_that_changes_between_runs_is_read_again(carry, monkeypatch):
    first = same_in_python(carry.replace(SHORT), ReadsAGlobal)
    monkeypatch.setitem(SETTINGS, "gain", 3000.0)
    second = same_in_python(carry.replace(SHORT), ReadsAGlobal)
    assert np.abs(first.error - second.error).max() > 1e-4


def test_a_parameter_that_chooses_a_branch_gets_its_own_trace(carry):
    class Chooses(Plain):
        mode = 0
        shape = "linear"

        def push(self, s):
            size = [0.0, 1.0, -1.0][self.mode]
            return size * (np.ones(6) if self.shape == "linear" else np.tanh(100 * s.error))

    for mode, shape in itertools.product((0, 2, 1), ("linear", "soft")):
        changes = {"controller.mode": mode, "controller.shape": shape, "duration": 0.05}
        assert not notes_of(same_in_python(carry.replace(SHORT | changes), Chooses))


def test_a_late_exception_is_raised_at_its_time_and_line(carry):
    class GivesUp(Plain):
        def push(self, s):
            if s.t > LATE + 0.001:
                raise ValueError(f"too late at {s.t:.3f}")
            return 0.0

    with pytest.raises(coop.ControllerError, match=r"too late at 0\.205") as failure:
        coop.simulate(carry.replace(SHORT), controller=GivesUp)
    assert f"line {GivesUp.push.__code__.co_firstlineno + 2}" in str(failure.value)


def test_a_trace_that_is_wrong_is_caught_and_the_run_begins_again_in_python(carry, monkeypatch):
    class Soft(Plain):
        def push(self, s):
            return np.tanh(50 * s.error)

    monkeypatch.setitem(coop.tracing.numbers.ELEMENTWISE, "tanh", lambda x: x)
    (note,) = notes_of(same_in_python(carry.replace(SHORT), Soft))
    assert "its compiled form gave other numbers than Python" in note


MATRICES = [
    "mass_matrix",
    "coriolis_matrix",
    "gravity",
    "bias",
    "jacobian",
    "jacobian_rate",
    "jacobian_bias",
    "grasp_matrix",
    "grasp_bias",
    "damping_matrix",
    "allowed",
    "allowed_rate",
    "grasp_matrix_rate",
    "object_coriolis_matrix",
    "object_gravity",
    "object_mass_matrix",
    "object_bias",
    "reduced_mass_matrix",
    "reduced_coriolis_matrix",
    "reduced_gravity",
]


@pytest.mark.parametrize("name", ["panel_three", "wheeled_corner", "two_arm_carry"])
def test_every_matrix_of_the_coupling_layer_is_traced(name):
    class Reads(Plain):
        signals = ("entries",)

        def push(self, s):
            self.entries = np.array([np.sum(np.sin(np.arange(1, m.size + 1)) * m.ravel()) for m in self.matrices(s)])
            return 0.0

        def matrices(self, s):
            return [getattr(s.model, matrix) for matrix in MATRICES]

    scenario = coop.load_scenario(name, SHORT | {"duration": 0.05})
    traced = coop.simulate(scenario, controller=Reads)
    in_python = coop.simulate(scenario.replace({"simulation.trace": False}), controller=Reads)
    assert not notes_of(traced)
    assert_allclose(traced["signal_entries"], in_python["signal_entries"], rtol=1e-8, atol=1e-8)


def test_a_law_that_imports_a_module_beside_it_in_its_method_is_traced(carry, tmp_path):
    (tmp_path / "late_gains.py").write_text("DAMPING = 3.0")
    (tmp_path / "law.py").write_text(
        "import coop\n"
        "class Law(coop.Controller):\n"
        "    def torque(self, s):\n"
        "        from late_gains import DAMPING\n"
        "        return -DAMPING * s.v\n"
    )
    scenario = carry.replace(SHORT | {"duration": 0.02, "controller.type": f"{tmp_path / 'law.py'}:Law"})
    assert not notes_of(same_in_python(scenario, None))
