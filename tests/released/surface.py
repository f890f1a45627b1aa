"""What a release promises, in a form that can be stored: its names, arguments, flags and keys, and its results.

`python -m tests.released.surface FOLDER` records what the manual of the installed release shows of it, and with
`--results` the results of its scenarios too. Never record an old one again.
"""

import csv
import functools
import importlib
import inspect
import json
import re
import sys
import tempfile
import typing
from pathlib import Path

import gymnasium
import numpy as np
import pydantic
import typer

import coop
import coop.gym
from coop.cli import app
from coop.control.registry import BUILT_IN
from coop.formats import files
from coop.studies.laws.variants import law_fields
from tests import api_pages

CHECKOUT = Path(coop.__file__).parent.parent
SHORT_MOVE = Path(__file__).parent.parent / "cases/short_move.toml"
MODULES = {
    "coop.views.plots": "plot_",
    "coop.views.sweep": "plot_",
    "coop.views.stability": "plot_",
    "coop.views.compare": "plot_",
    "coop.views.vibration": "plot_",
    "coop.views.identification": "plot_",
    "coop.views.monte_carlo": "plot_",
    "coop.views.tuning": "plot_",
    "coop.views.plan": "plot_",
    "coop.gym": ("usual_", "Carry"),
    "coop.views.report": ("write_", "notebook_"),
    "coop.views.gif": "write_",
    "coop.views.signals": "write_",
}
MOVED_TO_LAWS = {  # which the changelog lists
    "coop.control.backstepping": "Backstepping",
    "coop.control.joint_pd": "JointPD",
    "coop.control.impedance": "Impedance",
    "coop.control.adaptive": "Adaptive",
    "coop.control.decentralised": "Decentralised",
    "coop.control.qp": "WholeBodyQP",
    "coop.control.open_loop": "OpenLoop",
}
SAMPLES = 12


def arguments(function):
    """Name, kind and default of each argument."""
    listed = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in listed]


def public(thing):
    inherited = set(dir(pydantic.BaseModel)) | set(dir(Exception))
    return sorted(name for name in dir(thing) if not name.startswith("_") and name not in inherited)


@functools.cache
def callables():
    found = {f"coop.{name}": getattr(coop, name) for name in coop.__all__}
    for name, prefix in MODULES.items():
        members = vars(importlib.import_module(name)).items()
        found |= {f"{name}.{key}": value for key, value in members if key.startswith(prefix) and callable(value)}
    found |= {f"{module}.{name}": getattr(coop.laws, name) for module, name in MOVED_TO_LAWS.items()}
    for name, thing in list(found.items()):
        if inspect.isclass(thing):
            members = {key: inspect.getattr_static(thing, key) for key in public(thing)}
            found |= {f"{name}.{key}": value for key, value in members.items() if inspect.isfunction(value)}
    made_by_coop = ("Scenario", "Observation", "Sweep", "Modes", "Equations", "Identification", "Gain", "Error")
    return {name: thing for name, thing in found.items() if not name.endswith(made_by_coop)}


@functools.cache
def studies():
    """One of each kind, by the name of its folder."""
    draws = {"random": 2, "jobs": 1}
    mass = {"object.mass": "7:9"}
    laws = ["backstepping", "impedance"]
    return {
        "result": coop.simulate(SHORT_MOVE),
        "comparison": coop.compare(SHORT_MOVE, laws),
        "draws": coop.compare(SHORT_MOVE, laws, vary=mass, **draws),
        "tuning": coop.tune(SHORT_MOVE, {"controller.kd": "5:20"}, budget=2, jobs=1),
        "plan": coop.plan(SHORT_MOVE),
    }


def file_keys():
    """The keys, columns and arrays of each data file that a study writes."""
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, study in studies().items():
            study.save(folder / name)
        coop.sweep(SHORT_MOVE, {"object.mass": "7:9"}, random=1, out=folder / "sweep")
        (folder / "stability").mkdir()
        (folder / "stability/stability.json").write_text(json.dumps(coop.stability(SHORT_MOVE).to_dict()))
        for path in sorted(folder.glob("*/*")):
            name = path.relative_to(folder).as_posix()
            if path.suffix == ".csv":
                found[name] = next(csv.reader(path.read_text(encoding="utf-8").splitlines()))
            elif path.suffix == ".npz":
                with np.load(path) as arrays:
                    found[name] = arrays.files
            elif path.suffix == ".json" and path.name != "sweep.json":  # which only load_sweep reads
                found[name] = list(json.loads(path.read_text(encoding="utf-8")))
            elif path.is_file():
                found[name] = []
    return found


def built_ins():
    """The scenarios and robots, and each law with its parameters."""
    found = [f"{kind}/{name}" for kind in ("scenarios", "robots") for name in files.built_in(kind)]
    for law in BUILT_IN:
        fields = law_fields(coop.load_scenario(SHORT_MOVE, {"controller.type": law}))
        found += [f"laws/{law}", *(f"laws/{law}.{name}" for name in fields)]
    return sorted(found)


@functools.cache
def instances():
    scenario = coop.load_scenario("panel_three", {"duration": 0.05})
    team, result, plant = coop.Team(scenario), coop.simulate(scenario), coop.Plant(scenario)
    s = plant.reset()
    return {
        "Scenario": scenario,
        "Team": team,
        "Team.robots[0]": team.robots[0],
        "Team.body": team.body,
        "Team.grasps[0]": team.grasps[0],
        "State": team.start,
        "Coupling": team.coupling(),
        "Dynamics": team.dynamics(),
        "Result": result,
        "Summary": result.summary,
        "Plant": plant,
        "Observation": s,
        "Observation.reference": s.reference,
        "Observation.model": s.model,
        "Sweep": coop.sweep(scenario, {"controller.kd": [1]}, jobs=1),
        "Stability": coop.stability(scenario),
        "Comparison": coop.compare(scenario, ["backstepping"]),
        "Modes": coop.modes("flexible_arm"),
        "Equations": coop.derive("rr"),
        "Identification": coop.identify("manutec_r3_arm3"),
        "MonteCarlo": studies()["draws"],
        "MonteCarlo.mean()": studies()["draws"].mean("impedance", "iae"),
        "Tuning": studies()["tuning"],
        "Plan": studies()["plan"],
        "Summary.checks[0]": result.summary.checks[0],
        "Agent": coop.Agent,
        "AgentView": coop.AgentView,
        "Controller": coop.Controller,
        "CarryEnv": gymnasium.make("coop/Carry-v0", scenario=SHORT_MOVE).unwrapped,
        "CarryVectorEnv": gymnasium.make_vec("coop/Carry-v0", 1, scenario=SHORT_MOVE),
    }


def flags():
    commands = typer.main.get_command(app).commands
    return {name: sorted(o for p in c.params for o in p.opts + p.secondary_opts) for name, c in commands.items()}


def keys(annotation=coop.Scenario, prefix=""):
    if inspect.isclass(annotation) and issubclass(annotation, pydantic.BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from keys(field.annotation, f"{prefix}{name}.")
    for argument in typing.get_args(annotation):
        yield from keys(argument, prefix)


def samples(result):
    """Some rows of every array that runs in time, and the others whole."""
    rows = np.linspace(0, len(result.t) - 1, SAMPLES).astype(int)
    return {name: a if a.dtype.kind == "U" else a[rows] for name, a in result.arrays.items()}


def manual_code():
    """All that the user's pages set as code."""
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages if page.name != "architecture.md"]
    texts.append(api_pages.as_markdown())
    return " ".join(code for text in texts for code in re.findall(r"```.*?```|`[^`\n]+`", text, re.S))


def write(path, content):
    path.write_text(json.dumps(content, separators=(",", ":")).replace('],"', '],\n"') + "\n")


def record_surface(folder):
    code = manual_code()
    words = set(re.findall(r"\w+", code))

    def is_shown(name, thing):
        last = name.rpartition(".")[2]
        if name.startswith("coop.control."):  # the manual names a built-in law by its type alone
            return False
        if inspect.isclass(thing):  # the environments are made by Gymnasium, from the same arguments
            return f"{last}(" in code or name.startswith("coop.gym.")
        return last in words

    surface = {
        "names": sorted(coop.__all__),
        "arguments": {name: arguments(thing) for name, thing in callables().items() if is_shown(name, thing)},
        "attributes": {name: sorted(words.intersection(public(thing))) for name, thing in instances().items()},
        "flags": flags(),
        "keys": sorted(set(keys())),
        "built_ins": built_ins(),
        "files": file_keys(),
    }
    write(folder / "surface.json", surface)


def record_results(folder):
    results = {path.stem: coop.simulate(path.stem) for path in sorted((CHECKOUT / "scenarios").glob("*.toml"))}
    write(folder / "summaries.json", {name: result.summary.to_dict() for name, result in results.items()})
    arrays = {f"{name}/{key}": a for name, result in results.items() for key, a in samples(result).items()}
    np.savez_compressed(folder / "results.npz", **arrays)


if __name__ == "__main__":
    place = Path(sys.argv[1])
    place.mkdir(exist_ok=True)
    record_surface(place)
    if "--results" in sys.argv:
        record_results(place)
