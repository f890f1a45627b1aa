"""Laws and effects that are given as classes or instances, from a notebook above all."""

import sys
import threading

import numpy as np
import pytest

import coop
from tests.notebooks import notebook_in
from tests.support import CASES, closed_form

QUICK = {"duration": 0.2, "simulation.judge": False, "reference.offset": [0.01, 0.0, 0.0]}
FIRST = f"""
from __future__ import annotations
import numpy as np
import coop
scenario = coop.load_scenario({str(CASES / "side_by_side.toml")!r}, {QUICK})
SCALE = 1.0
%config InteractiveShell.cache_size = 10
"""
LAW = """
def feedback(s, kp, kd):
    return -(kp + kd) @ s.error_rate - (np.eye(6) + kp @ kd) @ s.error

class MyLaw(coop.Controller):
    kp: coop.Gain = 2.0
    kd: coop.Gain = 3.0

    def torque(self, s):
        return s.computed_torque(s.acceleration_for(feedback(s, SCALE * self.kp, self.kd)))
"""
EFFECT = """
class Drag(coop.Effect):
    c = 20.0

    def wrench(self, p):
        return -self.c * p.twist
"""


@pytest.fixture
def notebook(tmp_path):
    with notebook_in(tmp_path) as notebook:
        notebook.run(FIRST, LAW.replace("SCALE * ", "0 * "), LAW, EFFECT)
        yield notebook


def final_error(kp, kd):
    return pytest.approx(closed_form([0.2], kp, kd, 0.01)[0], rel=1e-3)


def test_a_varied_key_wins_over_the_instance_and_that_over_the_scenario(notebook):
    notebook.run("tuned = scenario.replace({'controller.kp': 7.0, 'controller.kd': 9.0})")
    assert notebook.run("coop.simulate(tuned, controller=MyLaw)").summary.final_error == final_error(7, 9)
    assert notebook.run("coop.simulate(tuned, controller=MyLaw(kp=5.0))").summary.final_error == final_error(5, 9)
    table = notebook.run("coop.sweep(tuned, {'controller.kd': [4, 6]}, controller=MyLaw(kp=5.0, kd=1.0), jobs=1)")
    assert list(table["final_error"]) == [final_error(5, 4), final_error(5, 6)]
    poles = notebook.run("coop.stability(tuned, time=0.1, controller=MyLaw(kp=4.0, kd=4.0))").poles
    assert np.abs(poles - (-4 + 1j)).min() < 1e-2


def test_a_saved_run_repeats_whatever_the_notebook_does_next(notebook, tmp_path):
    result = notebook.run(
        "SCALE = 3.0", "coop.simulate(scenario, controller=MyLaw(kp=2.0, kd=3.0), effects=[Drag(c=5.0)])"
    )
    assert not any("saved" in note or "Python" in note for note in result.summary.notes)
    notebook.run("SCALE = 100.0; del Drag")
    result.save("run")
    for again in (result.scenario, tmp_path / "run" / "scenario.toml"):
        assert np.array_equal(coop.simulate(again).tau, result.tau)


@pytest.mark.no_cover
def test_workers_run_the_notebooks_classes_and_a_sweep_resumes_only_with_the_same(notebook):
    given = "controller=MyLaw(kp=5, kd=3), effects=[Drag]"
    call = "coop.sweep(scenario, {'plant.effects[0].c': [0, 90]}, " + given + ", out='map', jobs=%d)"
    table = notebook.run("SCALE = 2.0", call % 2)
    assert table["final_error"][0] == final_error(10, 3)
    assert not any("in batches" in note for note in table.notes)
    again = coop.load_sweep("map").scenario.replace({"plant.effects[0].c": 90})
    assert coop.simulate(again).summary.final_error == table["final_error"][1] > table["final_error"][0]

    assert list(notebook.run(LAW, call % 1)["final_error"]) == list(table["final_error"])
    for change, back in (("SCALE = 4.0", "SCALE = 2.0"), (EFFECT.replace("-self", "-2 * self"), EFFECT)):
        with pytest.raises(coop.InputError, match="holds a different sweep"):
            notebook.run(change, call % 1)
        notebook.run(back)


def test_a_comparison_takes_classes_and_instances_and_its_tuning_can_be_run(notebook):
    laws = "[MyLaw(kp=1.0, kd=2.0), MyLaw(kp=8.0, kd=2.0), coop.laws.Backstepping(kp=4.0, kd=4.0), 'impedance']"
    comparison = notebook.run(f"coop.compare(scenario, {laws}, out='laws')")
    errors = {label: result.summary.final_error for label, result in comparison.results.items()}
    assert errors.pop("impedance")
    assert errors == {
        "MyLaw(kp=1.0, kd=2.0)": final_error(1, 2),
        "MyLaw(kp=8.0, kd=2.0)": final_error(8, 2),
        "backstepping": final_error(4, 4),
    }
    tuning = notebook.run(
        "coop.tune(scenario, {'controller.kp': (1, 9)}, controller=MyLaw(kd=2.0), budget=3, jobs=1, out='tuned')"
    )
    assert coop.simulate("tuned/tuned.toml").summary.rms_error == pytest.approx(tuning.value, rel=1e-4)
    for study, words in ((comparison, "4 control laws compared"), (tuning, "A tuning of controller.kp")):
        assert words in notebook.shown(study)["text/html"]


def test_an_instance_keeps_what_its_own_constructor_set(notebook, tmp_path):
    wrapper = """
class Scaled(coop.Controller):
    shape = None
    def __init__(self, gains, shape):
        self.gains = np.array(gains)
        self.shape = shape
    def torque(self, s):
        kp, kd = (self.shape(gain) * np.eye(6) for gain in self.gains)
        return s.computed_torque(s.acceleration_for(feedback(s, kp, kd)))
double = lambda x: 2 * x
"""
    result = notebook.run(wrapper, wrapper, "coop.simulate(scenario, controller=Scaled([1.0, 3.0], double))")
    assert result.summary.final_error == final_error(2, 6)
    assert np.array_equal(coop.simulate(result.save("run") / "scenario.toml").tau, result.tau)


@pytest.mark.parametrize(
    ("cell", "why"),
    [
        ("def make():\n    class Law(MyLaw): pass\n    return Law\nlaw = make()", "inside a function"),
        ("law = MyLaw\nMyLaw = None", "does not stand for it"),
        ("K = 1.0\nclass law(MyLaw):\n    kp = K\nK = 2.0", r"cell \[5\] reads K"),
    ],
)
def test_a_class_that_cannot_be_saved_runs_and_says_why(notebook, cell, why):
    call = "coop.sweep(scenario, {'object.mass': [20]}, controller=law, out='map')"
    with pytest.warns(UserWarning, match=why):
        assert notebook.run(cell, call)["status"][0] == "completed"
    with pytest.raises(coop.InputError, match=why):
        coop.simulate("map/as_run/scenario.toml")
    with pytest.raises(coop.InputError, match=why):
        notebook.run(call)


@pytest.mark.parametrize("change", ["own_laws.K = np.eye(6)", "setattr(own_laws, 'SCALE', 3.0)", "MyLaw.kp = 6.0"])
def test_what_was_set_in_an_imported_module_is_saved(notebook, tmp_path, monkeypatch, change):
    source = "import coop\nimport numpy as np\nSCALE = 1.0\nK = np.zeros((6, 6))\n"
    (tmp_path / "own_laws.py").write_text(source + LAW.replace("self.kp,", "self.kp + K,"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    notebook.run("import own_laws\nfrom own_laws import MyLaw", change)
    table = notebook.run("coop.sweep(scenario, {'plant.seed': [0]}, controller=MyLaw, out='map')")
    del sys.modules["own_laws"]
    assert coop.simulate("map/as_run/scenario.toml").summary.final_error == table["final_error"][0]


class Spring(coop.Effect):
    k = 10.0
    along = 0

    def wrench(self, p):
        return -self.k * np.eye(6)[int(self.along)]


def test_effects_are_added_and_replace_those_of_their_own_name(carry):
    fault = {"type": "motor_fault", "on": coop.Team(carry).joint_names[3], "effectiveness": 0.9}
    scenario = carry.replace(QUICK | {"duration": 0.01, "plant.effects": [fault]})
    first = coop.simulate(scenario, effects=[Spring(k=3.0, along=1)]).scenario
    second = coop.simulate(first, effects=[Spring(k=4.0), Spring]).scenario
    assert [table.model_extra for table in second.plant.effects[1:]] == [{"k": 4, "along": 1}, {"k": 10, "along": 0}]
    assert second.plant.effects[0].type == "motor_fault"


def test_bad_arguments_are_refused_by_name(carry):
    lock = threading.Lock()

    class Locked(coop.laws.Backstepping):
        def torque(self, s):
            with lock:
                return super().torque(s)

    calls = {
        "no parameter 'kpp'; did you mean 'kp'": lambda: Locked(kpp=1.0),
        "needs a subclass of coop.Controller": lambda: coop.simulate(carry, controller=Spring),
        r"effects\[0\] = .*needs a subclass of coop.Effect": lambda: coop.simulate(carry, effects=[Locked]),
        "needs a list": lambda: coop.compare(carry, Locked),
        "cannot be sent.*jobs=1": lambda: coop.sweep(carry, {"controller.kp": [1, 2]}, controller=Locked, jobs=2),
    }
    for message, call in calls.items():
        with pytest.raises(coop.InputError, match=message):
            call()
