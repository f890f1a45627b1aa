"""Every command that writes, into the user's files, into each other's folders, and into those of earlier releases."""

import functools
import itertools
import random
import shutil

import pytest

import coop
from coop import cli
from coop.estimation import identify
from coop.planning import planner
from coop.verification import paper, verify
from coop.views import gif
from coop.views.charts.static import figures, layout
from coop.views.pages import page
from coop.views.pages import run as run_page
from tests.folders.support import fill, room_for, snapshot, visible
from tests.support import CASES, ROOT

pytestmark = pytest.mark.filterwarnings("ignore::coop.errors.Notice")

SHORT = f"{CASES}/side_by_side.toml --set duration=0.05 --set simulation.judge=false"
LAWS = "-c backstepping -c adaptive --jobs 1"
TUNE = "--budget 2 --admit-undecided"
RESULTS = {
    "run": f"run {SHORT} --csv --out {{}}",
    "sweep": f"sweep {SHORT} --vary controller.kd=1,2 --jobs 1 --out {{}}",
    "compare": f"compare {SHORT} {LAWS} --out {{}}",
    "compare --random": f"compare {SHORT} {LAWS} --random 2 --vary object.mass=4:9 --metric iae --out {{}}",
    "compare --tune": f"compare {SHORT} -c backstepping --jobs 1 --tune {TUNE} --out {{}}",
    "tune": f"tune {SHORT} {TUNE} --jobs 1 --out {{}}",
    "plan": f"plan {CASES}/short_move.toml --out {{}}",
    "stability": f"stability {SHORT} --time 0 --out {{}}",
    "verify": f"verify {SHORT} --out {{}}",
    "identify": "identify manutec_r3_arm3 --out {}",
    "modes": "modes flexible_arm --out {}",
    "paper": "paper --out {}",
}
SINGLE_FILES = {
    "export": f"export {SHORT} --out {{}}",
    "derive": "derive pp --out {0}/arm.py --out {0}/arm.tex",
    "view": "view {run} --gif {0}/run.gif --picture {0}/still.png --csv {0}/table.csv --ros {0}/bag",
    "new": "new {}",
}
COMMANDS = RESULTS | SINGLE_FILES


def once(function):
    """Each command here always asks the same, and its answer is not what is tested."""
    answers = []

    def answer(*arguments, **options):
        if not answers:
            answers.append(function(*arguments, **options))
        return answers[0]

    return answer


@pytest.fixture(scope="module", autouse=True)
def quick():
    """Pictures and pages are stand-ins, which differ each time, and the long computations are done once."""
    numbers = itertools.count()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "render", lambda figure, target, kind: target.write(b"picture %d" % next(numbers)))
        patch.setattr(layout, "figure_of", lambda chart: None)
        patch.setattr(layout, "use_rulers", lambda figure: None)
        patch.setattr(page.Page, "html", lambda *_, **__: f"page {next(numbers)}")
        patch.setattr(run_page, "_with_player", lambda *_: f"page {next(numbers)}")
        patch.setattr(gif, "GIF_SIZE", (64, 40))
        patch.setattr(gif, "PICTURE_SIZE", (64, 40))
        patch.setattr(paper, "load_scenario", functools.partial(coop.load_scenario, changes={"duration": 0.1}))
        for module, name in ((identify, "identify"), (planner, "plan"), (paper, "replicate"), (verify, "verify")):
            patch.setattr(module, name, once(getattr(module, name)))
        patch.setattr(cli, "_prepare_process", lambda: None)
        yield


def coop_main(line):
    with pytest.raises(SystemExit) as ended:
        cli.main(line.split())
    return ended.value.code


@pytest.fixture(scope="module")
def written(tmp_path_factory, quick):
    """A folder for each command."""
    places = {name: tmp_path_factory.mktemp("written") for name in COMMANDS}
    for name, line in COMMANDS.items():
        assert coop_main(line.format(places[name], run=places["run"])) == 0, name
    return places


@pytest.fixture
def write(written):
    return lambda name, folder: coop_main(COMMANDS[name].format(folder, run=written["run"]))


def test_the_list_has_every_command_that_writes():
    """But `ros`, which needs a network namespace of its own, and writes as `run` does."""
    names = {command.name for command in cli.app.registered_commands}
    assert names - {line.split()[0] for line in COMMANDS.values()} == {"list", "ros"}


@pytest.mark.parametrize("name", COMMANDS)
def test_strangers_files_with_our_names_are_unchanged(name, written, write, tmp_path):
    own = visible(written[name])
    usual = {file for folder in written.values() for file in visible(folder)} | {"box_photo.png", "box_photo.pdf"}
    drawings = [file for file in own if file.endswith((".png", ".pdf", ".html")) and name in RESULTS]
    data = [file for file in own if file not in drawings]
    draw = random.Random(name)
    refused = [usual, *([file] for file in draw.sample(data, min(len(data), 4)))]
    for number, names in enumerate(refused):
        folder = fill(tmp_path / str(number), names)
        before = snapshot(folder)
        code = write(name, folder)
        assert before.items() <= snapshot(folder).items()
        assert code == 0 or (code, snapshot(folder)) == (2, before)

    folder = fill(tmp_path / "around", [*drawings, "box_photo.png", "box_photo.pdf", "fit_9.png", "as_run/mine.txt"])
    before = snapshot(folder)
    assert write(name, folder) == 0
    assert len(visible(folder)) == len(before) + len(own)
    assert write(name, folder) == (2 if name == "new" else 0)
    assert before.items() <= snapshot(folder).items()


@pytest.mark.parametrize("name", COMMANDS)
def test_files_that_were_edited_are_unchanged(name, written, write, tmp_path):
    files = [file for file in visible(written[name]) if not file.endswith(".jsonl")]  # which only ever grow
    for number, edited in enumerate([files, random.Random(name).sample(files, len(files) // 4 + 1)]):
        folder = shutil.copytree(written[name], tmp_path / str(number))
        for file in edited:
            (folder / file).write_bytes((folder / file).read_bytes() + b"\n")
        before = snapshot(folder)
        assert write(name, folder) in (0, 2)
        after = snapshot(folder)
        assert all(after[file] == before[file] for file in edited)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_others_folders_are_unchanged(name, written, write, tmp_path):
    command = COMMANDS[name].split()[0]
    for other, line in COMMANDS.items():
        if line.split()[0] == command or (other in SINGLE_FILES and name in RESULTS and other != "new"):
            continue
        folder = shutil.copytree(written[other], tmp_path / other.replace(" ", ""))
        before = snapshot(folder)
        code = write(name, folder)
        beside = name == "stability" and line.split()[0] in ("run", "plan", "sweep", "compare")
        if name in RESULTS and other in RESULTS and not beside:
            assert (code, snapshot(folder)) == (2, before), other
        else:
            assert code == 0 or name == "new", other
            before.pop(".coop/files.json", None)
            assert before.items() <= snapshot(folder).items(), other


def test_a_comparison_leaves_nothing_of_another_but_its_finished_runs(written, write, tmp_path):
    for name in ("compare --tune", "compare --random", "compare"):
        assert write(name, tmp_path) == 0
        assert set(visible(tmp_path)) - {"runs.jsonl"} == set(visible(written[name])) - {"runs.jsonl"}
    assert (tmp_path / "runs.jsonl").read_text().count('"point"') == 2 + 4


def test_a_laws_folder_belongs_to_its_comparison_and_can_be_drawn(written, write, tmp_path):
    folder = shutil.copytree(written["compare"], tmp_path / "out")
    assert write("run", folder / "adaptive") == 2
    assert coop_main(f"view {folder}/adaptive --report --csv {folder}/adaptive/signals.csv") == 0
    assert {"adaptive/error.png", "adaptive/signals.csv"} < set(visible(folder))
    assert write("compare", folder) == 0
    assert visible(folder) == visible(written["compare"])


def test_finished_runs_outlast_a_new_title_and_a_new_law(written, tmp_path, capsys):
    folder = shutil.copytree(written["compare --random"], tmp_path / "out")
    line = COMMANDS["compare --random"].format(folder)
    journal = (folder / "runs.jsonl").read_text()
    assert coop_main(f"{line} --set title=Another --set compare.soft.kp=2") == 0
    assert (folder / "runs.jsonl").read_text() == journal
    assert coop_main(f"{line} --set duration=0.06 --json") == 0
    assert "keeps 4 finished runs that cannot be used, being of another scenario" in capsys.readouterr().err
    assert (folder / "runs.jsonl").read_text().startswith(journal)


def test_an_export_replaces_neither_its_robot_nor_its_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = '<body name="b"><joint/><geom size="0.1"/><site name="tool"/></body>'
    (tmp_path / "a.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    (tmp_path / "a.toml").write_text('duration = 1\n[[robots]]\nmodel = "a.xml"\nbase = { type = "fixed" }\n')
    assert coop_main("export a.toml --out b.xml") == 0
    before = snapshot(tmp_path)
    for line in ("a.toml --out .", "a.toml --out a.toml", "a.toml --set robots[0].model=b.xml --out b.xml"):
        assert coop_main(f"export {line}") == 2
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_is_a_message(name, written, write, tmp_path, capsys):
    size = max(map(len, snapshot(written[name]).values())) // 2
    with room_for(size):
        code = write(name, tmp_path)
    assert code == 2
    assert "cannot be written" in capsys.readouterr().err
    assert write(name, tmp_path) == 0
    assert visible(tmp_path) == visible(written[name])


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        *((folder, "run") for folder in ("v1/result", "0.2/result")),
        ("0.2/plan", "plan"),
        ("0.2/tuning", "tune"),
        ("0.2/draws", "compare --random"),
    ],
)
def test_a_folder_of_an_earlier_release_is_written_again_by_its_own_command(stored, name, written, write, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored" / stored, tmp_path / "out")
    old = snapshot(folder)
    fill(folder, mine := ["error.png", "error.pdf", "box_iae.png", "signals.txt"])
    before = snapshot(folder)
    for other in ("run", "plan", "tune", "compare", "sweep", "modes"):
        if not name.startswith(other):
            assert (write(other, folder), snapshot(folder)) == (2, before)
    assert write(name, folder) == 0
    assert snapshot(folder / "earlier.1") == old
    assert all(snapshot(folder)[file] == before[file] for file in mine)
    new = {file.replace(".coop.", ".") for file in visible(folder) if not file.startswith("earlier.1/")}
    assert new - set(mine) == set(visible(written[name])) - set(mine)
    assert write(name, folder) == 0
    assert not (folder / "earlier.2").exists()


@pytest.mark.parametrize("stored", ["v1/sweep", "0.2/sweep"])
def test_a_sweep_of_an_earlier_release_is_run_again_and_kept(stored, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored" / stored, tmp_path / "out")
    before = snapshot(folder)
    old = coop.load_sweep(folder)
    vary = {axis.key: axis.values for axis in old.plan.axes}
    with pytest.warns(coop.errors.Notice, match="run again, since an earlier release"):
        coop.sweep(old.scenario.replace({"duration": 0.05}), vary, out=folder, jobs=1)
    assert snapshot(folder / "earlier.1") == before
    assert coop.load_sweep(folder)["end_time"].tolist() == [0.05] * len(old)
