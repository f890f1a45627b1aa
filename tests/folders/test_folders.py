"""The rules of docs/folders.md, on made-up results."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import coop
from coop import folders
from coop.errors import Notice
from coop.folders import change
from coop.folders.record import FolderRecord
from coop.formats import files
from tests.folders.support import fill, room_for, snapshot, visible

pytestmark = pytest.mark.filterwarnings("ignore::coop.errors.Notice")


def save(folder, text, names=("a.png", "part/b.csv", "modes.json"), kind=folders.MODES):
    with folders.replacing(folder, kind) as out:
        for name in names:
            out.write_text(out.free_name(name) if name.endswith(".png") else name, text)


def save_file(path, text):
    with folders.single_file(path) as scratch:
        scratch.write_text(text)


def test_a_result_replaces_all_of_the_last_and_says_what_data_went(tmp_path):
    save(tmp_path, "old")
    with pytest.warns(Notice, match=r"has none: part/b\.csv$"):
        save(tmp_path, "new", ["modes.json"])
    assert sorted(os.listdir(tmp_path)) == [".coop", "modes.json"]
    assert os.listdir(tmp_path / ".coop") == ["result.json"]


def test_an_edited_file_is_the_users(tmp_path):
    save(tmp_path, "old")
    fill(tmp_path, ["a.png", "part/b.csv"])
    before = snapshot(tmp_path)
    with pytest.raises(coop.InputError, match=r"b\.csv: has been changed since coop wrote it"):
        save(tmp_path, "new")
    assert snapshot(tmp_path) == before
    with pytest.warns(Notice, match=r"your a\.png stayed, and coop wrote a\.coop\.png"):
        save(tmp_path, "new", ["a.png", "modes.json"])
    save(tmp_path, "newer", ["modes.json"])
    assert visible(tmp_path) == ["a.png", "modes.json", "part/b.csv"]
    assert all(snapshot(tmp_path)[name] == before[name] for name in ("a.png", "part/b.csv"))


def test_a_folder_is_free_once_its_result_has_been_deleted(tmp_path):
    save(tmp_path, "old", ["modes.json"])
    with pytest.raises(coop.InputError, match="holds other results, of coop modes"):
        save(tmp_path, "new", ["paper.json"], folders.PAPER)
    (tmp_path / "modes.json").unlink()
    save(tmp_path, "new", ["paper.json"], folders.PAPER)
    assert folders.holds(tmp_path, folders.RUN) == "paper"


@pytest.mark.parametrize("name", ["modes.json", "part", "a.png", ".coop"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_neither_followed_nor_replaced(tmp_path, name, dangling):
    """It leads to the very file that coop wrote, which the user has moved."""
    out = tmp_path / "out"
    save(out, "old")
    (out / name).rename(tmp_path / "moved")
    (out / name).symlink_to(tmp_path / ("nowhere" if dangling else "moved"))
    before = {key: value for key, value in snapshot(tmp_path).items() if key.startswith(("moved", f"out/{name}"))}
    if name == "a.png":
        save(out, "new")
    else:
        with pytest.raises(coop.InputError, match="move it"):
            save(out, "new")
    assert before.items() <= snapshot(tmp_path).items()
    assert not (tmp_path / "nowhere").exists()


def test_a_folder_may_itself_be_a_link(tmp_path):
    save(tmp_path / "real", "old")
    (tmp_path / "link").symlink_to("real")
    with folders.held(tmp_path / "real", folders.MODES):
        save(tmp_path / "link", "new")
    assert (tmp_path / "real/modes.json").read_text() == "new"


def test_a_name_in_another_case_is_judged_by_its_content(tmp_path):
    """Where case is ignored, coop's A.csv answers to a.csv, and so does the user's."""
    save(tmp_path, "old", ["A.csv", "modes.json"])
    (tmp_path / "A.csv").rename(tmp_path / "a.csv")
    save(tmp_path, "new", ["a.csv", "modes.json"])
    assert (tmp_path / "a.csv").read_text() == "new"
    (tmp_path / "a.csv").unlink()
    fill(tmp_path, ["A.csv"])
    with pytest.raises(coop.InputError, match="no record"):
        save(tmp_path, "new", ["A.csv", "modes.json"])


def test_a_record_names_nothing_outside_its_folder_and_a_damaged_one_nothing(tmp_path):
    save(tmp_path / "out", "old")
    (tmp_path / "mine").write_text("old")
    path = tmp_path / "out/.coop/result.json"
    record = json.loads(path.read_text())
    record["files"] |= dict.fromkeys(["../mine", str(tmp_path / "mine")], record["files"]["modes.json"])
    path.write_text(json.dumps(record))
    save(tmp_path / "out", "new")
    assert (tmp_path / "mine").exists()
    path.write_text("{")
    with pytest.raises(coop.InputError, match="no record"):
        save(tmp_path / "out", "newer")
    path.write_text('{"format_version": 99}')
    with pytest.raises(coop.InputError, match="later release"):
        save(tmp_path / "out", "newer")


class Killed(BaseException):
    pass


@pytest.mark.parametrize("stop", [KeyboardInterrupt, Killed])
def test_a_save_that_is_stopped_at_any_step_leaves_no_mixture_and_can_be_done_again(tmp_path, monkeypatch, stop):
    for step in itertools.count():
        out = tmp_path / str(step)
        save(out, "old")
        steps = itertools.count()

        def stopping(action, step=step, steps=steps):
            def act(*arguments):
                if next(steps) == step:
                    raise stop
                action(*arguments)

            return act

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", stopping(os.replace))
            patch.setattr(change, "_delete", stopping(change._delete))
            try:
                save(out, "new")
                break
            except stop:
                pass
        texts = [(out / name).read_text() for name in visible(out)]
        assert len(set(texts)) <= 1
        if stop is KeyboardInterrupt or (out / "modes.json").exists():
            assert len(texts) == 3
        save(out, "again", ["modes.json"])
        assert visible(out) == ["modes.json"]
    assert step > 8


def test_a_full_disk_leaves_the_earlier_result_and_no_scraps(tmp_path):
    save(tmp_path / "out", "old")
    save_file(tmp_path / "a.txt", "old")
    before = snapshot(tmp_path)
    writers = [
        lambda: save(tmp_path / "out", "new" * 1000),
        lambda: save(tmp_path / "new/out", "new" * 1000),
        lambda: save_file(tmp_path / "a.txt", "new" * 1000),
        lambda: folders.write_new(tmp_path, {"small": "new", "large": "new" * 1000}),
    ]
    for write in writers:
        with pytest.raises(coop.InputError, match="cannot be written"), room_for(1000):
            write()
        assert snapshot(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_a_single_file_replaces_only_its_like(tmp_path):
    save(tmp_path, "result")
    (tmp_path / "empty.txt").touch()
    for name in ("a.txt", "a.txt", "empty.txt"):
        save_file(tmp_path / name, "single")
    save(tmp_path, "result")
    fill(tmp_path, ["mine.txt", "empty.txt"])
    (tmp_path / "folder").mkdir()
    before = snapshot(tmp_path)
    refusals = {"mine.txt": "no record", "empty.txt": "changed", "modes.json": "of coop modes", "folder": "no record"}
    for name, words in refusals.items():
        with pytest.raises(coop.InputError, match=words):
            save_file(tmp_path / name, "other")
    with pytest.raises(coop.InputError, match="is an input"):
        folders.check_file(tmp_path / "a.txt", [tmp_path / "folder/../a.txt"])
    assert snapshot(tmp_path) == before


def test_writers_at_once_lose_no_single_file_and_mix_no_results(tmp_path):
    start = threading.Barrier(6)

    def write(number):
        start.wait()
        save_file(tmp_path / f"{number}.txt", "first")
        save(tmp_path, str(number))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert len({(tmp_path / name).read_text() for name in ("a.png", "part/b.csv", "modes.json")}) == 1
    for number in range(6):
        save_file(tmp_path / f"{number}.txt", "second")


@pytest.mark.parametrize(
    ("write", "check"),
    [
        (lambda path, text: save(path.parent, text), lambda path: folders.check(path.parent, folders.MODES)),
        (save_file, folders.check_file),
    ],
)
def test_a_file_that_another_coop_has_just_replaced_is_not_taken_for_the_users(tmp_path, monkeypatch, write, check):
    path = tmp_path / "modes.json"
    obstacle = FolderRecord.obstacle
    other = threading.Thread(target=write, args=(path, "second"))

    def after_the_other(record, name):
        """The record has been read, and its files have not."""
        if other.ident is None:
            other.start()
            other.join()
        return obstacle(record, name)

    write(path, "first")
    monkeypatch.setattr(FolderRecord, "obstacle", after_the_other)
    check(path)
    assert path.read_text() == "second"


def test_a_study_keeps_another_process_out_until_it_is_killed(tmp_path):
    program = (
        "import sys; from coop import folders\n"
        "with folders.appending(sys.argv[1], folders.TUNING): print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdin=-1, stdout=-1) as other:
        try:
            other.stdout.readline()
            with pytest.raises(coop.InputError, match="another coop is writing"):
                save(tmp_path, "mine", kind=folders.TUNING)
            with pytest.raises(coop.InputError, match="of coop tune"):
                save(tmp_path, "mine")
            save_file(tmp_path / "a.txt", "beside it")
        finally:
            other.kill()
    save(tmp_path, "mine", ["tune.json"], folders.TUNING)
    assert visible(tmp_path) == ["a.txt", "runs.jsonl", "tune.json"]


@pytest.mark.parametrize("folder", ["project/out", "project/linked", "alias/out", "project/linked/deeper", "project"])
@pytest.mark.parametrize("name", ["project/law.py", "alias/law.py", "project/~law.py"])
def test_a_path_leads_to_its_file_by_either_way_into_the_folder(tmp_path, folder, name):
    fill(tmp_path, ["project/law.py", "project/~law.py", "project/out/x", "scratch/far/away/deeper/x"])
    (tmp_path / "project/linked").symlink_to(tmp_path / "scratch/far/away")
    (tmp_path / "alias").symlink_to("project")
    written = files.relative(str(tmp_path / name), tmp_path / folder)
    for way in (tmp_path / folder, (tmp_path / folder).resolve()):
        assert os.path.samefile(files.absolute(written, way), tmp_path / name)
    assert os.path.isabs(written) == ("linked" in folder)


def test_a_file_that_shares_only_the_root_keeps_its_full_path(tmp_path):
    assert files.relative("/opt/ros/arm.urdf", tmp_path) == "/opt/ros/arm.urdf"


def test_a_copy_of_a_folder_is_coops_too(tmp_path):
    save(tmp_path / "out", "old")
    save(shutil.copytree(tmp_path / "out", tmp_path / "copy"), "new", ["modes.json"])
    assert visible(tmp_path / "copy") == ["modes.json"]
