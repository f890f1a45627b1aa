"""Loading a law finds its files, sees every edit, and leaves the calling program alone."""

import ast
import importlib
import os
import pickle
import py_compile
import shutil
import sys
import typing

import numpy as np
import pytest

import coop
from coop.errors import Notice
from coop.formats.python.data_files import find_data_files
from coop.formats.python.program import Program, load_program
from coop.formats.resources import Resources


def write(folder, **texts):
    """Names stand for paths, with `__` for a slash. Returns the path of law.py."""
    for name, text in texts.items():
        path = folder / (name.replace("__", "/").replace("INIT", "__init__") + ".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return str(folder / "law.py")


def load(path):
    return load_program(path, Resources()).module()


@pytest.fixture
def host_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield importlib.import_module
    for name in ("own_helper", "own_deep"):
        sys.modules.pop(name, None)


def test_the_caller_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "addaudithook", lambda _: pytest.fail("an audit hook was added"))
    law = f"import sys\nsys.path.insert(0, {str(tmp_path / 'lib')!r})\nimport near, far\nVALUE = near.K + far.K"
    path = write(tmp_path, law=law, near="K = 1", lib__far="K = 10")
    bytecode = py_compile.compile(str(tmp_path / "near.py"))
    modules, search_path, kept = dict(sys.modules), list(sys.path), os.stat(bytecode)
    assert load(path).VALUE == 11
    write(tmp_path, near="K = 2", lib__far="K = 20")
    assert load(path).VALUE == 22
    assert sys.path == search_path
    assert all(sys.modules[name] is module for name, module in modules.items())
    assert all(name.startswith("coop_law_") for name in sys.modules.keys() - modules.keys())
    assert os.stat(bytecode) == kept
    assert len(list(tmp_path.rglob("*.pyc"))) == 1


def test_two_laws_keep_their_own_helpers_even_when_they_import_late(tmp_path):
    law = "def value():\n    import utils\n    return utils.K"
    one, other = (load(write(tmp_path / str(k), law=law, utils=f"K = {k}")) for k in (1, 2))
    assert [one.value(), other.value(), one.value()] == [1, 2, 1]


@pytest.mark.parametrize(
    "law",
    [
        "import box.inner.deep\nK = box.inner.deep.K",
        "import box.inner.deep as deep\nK = deep.K",
        "from box import *\nK = front.K",
        "from box.inner import deep\nK = deep.K",
        "from box.front import K",
        "from box.circle import K",
        "import importlib\nK = importlib.import_module('box.inner.deep').K",
        "from importlib import import_module\nK = import_module('.de' + 'ep', 'box.inner').K",
        "try:\n    import absent\nexcept ImportError:\n    from box.front import K",
    ],
)
def test_every_form_of_import_sees_an_edit(tmp_path, law):
    path = write(
        tmp_path,
        law=law,
        box__INIT="__all__ = ['front']",
        box__front="from .inner.deep import K",
        box__circle="from . import back\nK = back.K",
        box__back="from . import circle\nfrom .front import K",
    )
    for k in (1, 2):
        write(tmp_path, box__inner__deep=f"K = {k}")  # in a package with no __init__.py
        assert k == load(path).K


def test_a_helpers_classes_have_type_hints_and_are_unpickled(tmp_path):
    helper = (
        "from __future__ import annotations\nimport dataclasses, numpy as np\n"
        "@dataclasses.dataclass\nclass Gains:\n    k: np.ndarray = {}\n"
    )
    path = write(tmp_path, law="import pickle\ndef read():\n    return pickle.loads(b'cown_gains\\nGains\\n.')")
    for k in (1, 2):
        write(tmp_path, own_gains=helper.format(k))
        gains = load(path).read()
        assert gains().k == k
        assert typing.get_type_hints(gains) == {"k": np.ndarray}
    del sys.modules["own_gains"]


def test_numba_keeps_no_cache_that_would_miss_an_edit(tmp_path):
    fast = "import numba\nfrom gain import K\n@numba.njit(cache=True)\ndef value():\n    return K"
    path = write(tmp_path, law="from fast import value", fast=fast)
    for k in (1, 2):
        write(tmp_path, gain=f"K = {k}")
        assert load(path).value() == k


@pytest.mark.parametrize("run_before", [False, True])
def test_the_callers_module_is_shared_until_it_is_edited(tmp_path, host_imports, run_before):
    path = write(tmp_path, law="import own_helper", own_helper="from own_deep import K", own_deep="K = 1")
    if run_before:
        assert load(path).own_helper.K == 1
    callers = host_imports("own_helper")
    assert load(path).own_helper is callers
    write(tmp_path, own_deep="K = 2")
    with pytest.warns(Notice, match="own_deep.py may have changed"):
        assert load(path).own_helper.K == 2
    assert sys.modules["own_helper"] is callers
    assert callers.K == 1


def test_an_edit_between_the_callers_import_and_the_first_run_counts(tmp_path, host_imports):
    path = write(tmp_path, law="from own_helper import K", own_helper="K = 1")
    host_imports("own_helper")
    write(tmp_path, own_helper="K = 2")
    with pytest.warns(Notice):
        assert load(path).K == 2


HEAD = "import json, os, numpy as np\nfrom pathlib import Path\nHERE = Path(__file__).resolve().parent\n"


@pytest.mark.parametrize(
    "reading",
    [
        "np.loadtxt(HERE / 'data' / 'k.txt')",
        "json.load(open(os.path.join(os.path.dirname(__file__), 'data/k.txt')))",
        "float((HERE / 'data/k.txt').read_text())",
        "np.genfromtxt(str(Path(__file__).with_name('data')) + '/k.txt')",
        "np.loadtxt(f'{HERE}/data/k.txt')\nDATA_FILES = ['data/*.txt']",
        "np.loadtxt(next(HERE.glob('data/*')))\nDATA_FILES = (HERE / 'data',)",
    ],
)
def test_a_data_file_is_seen_to_change_and_travels(tmp_path, reading):
    folder = tmp_path / "my [project]"
    path = write(folder, law=f"{HEAD}K = {reading}")
    (folder / "data").mkdir()
    for k in (1, 2):
        (folder / "data/k.txt").write_text(str(k))
        assert k == load(path).K
    program = load_program(path, Resources())
    assert program.doubt is None
    assert program.module() is load(path)
    shutil.rmtree(folder)
    assert pickle.loads(pickle.dumps(program)).module().K == 2


@pytest.mark.parametrize(
    ("source", "is_known"),
    [
        ("np.load(self.file)", False),
        ("list(map(np.load, names))", False),
        ("from numpy import *\nloadtxt(name)", False),
        ("from scipy.io import loadmat as get\nget(name)", False),
        ("def f(HERE):\n    return open(HERE / 'law.py')", False),
        ("HERE.joinpath(name).read_bytes()", False),
        ("parser.read(name)", False),
        ("os.listdir(HERE)", False),
        ("import onnxruntime\nonnxruntime.InferenceSession(name)", False),
        ("import importlib\nimportlib.import_module(name)", False),
        ("DATA_FILES = [name for name in names]", False),
        ("open(name, 'a').write(text)", True),
        ("np.savetxt(name, self.payload + self.load_share(s) + s.load)", True),
        ("os.path.isfile(name) and os.environ['HOME']", True),
        ("if __name__ == '__main__':\n    np.load(name)", True),
    ],
)
def test_what_may_read_another_file_is_a_doubt(tmp_path, source, is_known):
    path = write(tmp_path, law=HEAD + source)
    assert (not find_data_files(ast.parse(HEAD + source), path, ()).doubts) == is_known


def test_a_declared_file_that_is_missing_is_named(tmp_path):
    assert "'gians.txt'" in Program(write(tmp_path, law="DATA_FILES = ['gians.txt']")).doubt


LAW = f"""{HEAD}import coop
K = sum(float(np.loadtxt(file)) for file in HERE.glob("*.txt"))
class Law(coop.Controller):
    def torque(self, s):
        return 0 * s.q + K
"""
VARY = {"duration": [0.01, 0.02]}


def scenario_with(folder, law):
    (folder / "a.txt").write_text("1")
    changes = {"controller": {"type": f"{write(folder, law=law)}:Law"}, "duration": 0.01, "simulation.judge": False}
    return coop.load_scenario("two_link_free", changes)


def test_a_law_with_unknown_files_sees_their_edits_and_does_not_resume(tmp_path):
    scenario = scenario_with(tmp_path, LAW)
    with pytest.warns(Notice, match="cannot resume: in law.py, line 5 uses"):
        coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)
    (tmp_path / "a.txt").write_text("2")
    assert (coop.simulate(scenario).tau == 2).all()
    with pytest.raises(coop.InputError, match=r"may have changed.*DATA_FILES"):
        coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)


def test_a_law_that_declares_its_files_resumes_until_one_is_added(tmp_path):
    scenario = scenario_with(tmp_path, LAW + "DATA_FILES = ['*.txt']")
    for _ in range(2):
        coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)
    assert (tmp_path / "out/points.jsonl").read_text().count("\n") == 2
    (tmp_path / "b.txt").write_text("1")
    with pytest.raises(coop.InputError, match="controller files"):
        coop.sweep(scenario, VARY, out=tmp_path / "out", jobs=1)


def test_another_installations_packages_are_not_the_users_own(tmp_path, monkeypatch):
    write(tmp_path / "ros/site-packages", own_helper="")
    monkeypatch.syspath_prepend(tmp_path / "ros/site-packages")
    program = Program(write(tmp_path, law="import own_helper"))
    assert program.modules == [] and program.installed == {"own_helper"}


def test_a_law_whose_file_never_stops_changing_still_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(Program, "are_on_disk", lambda _: False)
    assert load(write(tmp_path, law="value = 1")).value == 1
