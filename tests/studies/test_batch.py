"""The batch runner: the rows of `coop run`, however they are run, and none twice."""

import pytest

import coop
from coop import folders
from coop.errors import Notice
from coop.studies.batch import workers
from coop.studies.batch.point_runner import PointRunner
from coop.studies.batch.runner import Batch

SHORT = {"duration": 0.1, "controller.model.object_mass": 15}


def point(index):
    return {"controller.kp": 1.0 + index}


@pytest.mark.no_cover
def test_rows_are_those_of_single_runs_in_this_process_and_in_a_pool_that_lasts(carry):
    scenario = carry.replace(SHORT)
    with Batch(scenario, jobs=1) as here, Batch(scenario, jobs=2) as pool:
        rows = dict(here.rows(point, 30))
        assert dict(pool.rows(point, 30)) == rows
        executor = pool._workers._executor
        assert dict(pool.rows(point, 3)) == {index: rows[index] for index in range(3)}
        assert pool._workers._executor is executor
    summary = coop.simulate(scenario.replace(point(7))).summary
    assert all(rows[7][name] == getattr(summary, name) for name in ("iae", "effort", "verdict", "feasible"))


def test_chunks_grow_for_quick_points_and_shrink_at_the_end():
    chunks, sizes = workers._Chunks(), []
    chunks.begin(((index, {}) for index in range(1000)), 1000, 4)
    while chunk := chunks.take():
        sizes.append(len(chunks.rows_of((chunk, 0.005 * len(chunk), 1))))
    assert (sum(sizes), sizes[0], max(sizes), sizes[-1]) == (1000, 1, pytest.approx(50, abs=1), 1)


def test_kept_rows_are_not_run_again_until_what_they_depend_on_changes(carry, tmp_path, monkeypatch):
    ran, run_all = [], PointRunner.run_all
    monkeypatch.setattr(
        PointRunner, "run_all", lambda bench, tasks: (ran.append(i) or (i, r) for i, r in run_all(bench, tasks))
    )
    law = "import coop\nclass L(coop.Controller):\n    kp = 1.0\n    def torque(self, s):\n        return {} * s.q\n"

    def study(count, changes=SHORT):
        ran.clear()
        with Batch(carry.replace(changes | {"controller": {"type": f"{tmp_path}/law.py:L"}}), jobs=1) as batch:
            batch.preflight([point(0)])
            batch.keep_in(tmp_path / "out", folders.TUNING)
            return [row["iae"] for _, row in sorted(batch.rows(point, count))], sorted(ran)

    (tmp_path / "law.py").write_text(law.format(0))
    first, _ = study(2)
    with (tmp_path / "out/runs.jsonl").open("ab") as file:
        file.write(b'{"point": "cut sho')
    more, again = study(3)
    assert (more[:2], again) == (first, [2])
    assert study(3) == (more, [])
    (tmp_path / "law.py").write_text(law.format(10))
    with pytest.warns(Notice, match=r"keeps 3 finished runs.*\(law\.py\)"):
        assert study(3)[1] == [0, 1, 2]
    with pytest.warns(Notice, match="another scenario"):
        assert study(3, SHORT | {"object.mass": 3})[1] == [0, 1, 2]
    (tmp_path / "law.py").write_text(law.format(0))
    with pytest.warns(Notice):
        assert study(3, SHORT | {"title": "Another"}) == (more, [])
