"""The README and the guides, followed as written; and the manual's links."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from tests.released import surface
from tests.support import ROBOT_DATA, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])
STABLE_AND_UNSTABLE = r"points: [1-9]\d* stable, [1-9]\d* unstable"


def code_blocks(page):
    """The language and the text of each."""
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands(script):
    return [shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines()]


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """The studies here are too small to repay starting workers."""
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)


@pytest.fixture
def follow(cli, tmp_path):
    """Write each block to the file that its first line names, and run each command. Returns what coop's print."""

    def run(page):
        printed = []
        for kind, text in code_blocks(ROOT / "docs" / page):
            if kind != "sh":
                with (tmp_path / text.splitlines()[0].split()[-1]).open("a") as file:
                    file.write(text)
                continue
            for program, *words in commands(text):
                if program == "coop":
                    printed.append(cli(*words).stdout)
                elif shutil.which(program):
                    subprocess.run([program, *words], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
                else:
                    pytest.skip(f"{program} is not installed")
        return printed

    return run


def test_the_readme(cli, tmp_path, capsys):
    (_, first_run), (_, testing), (_, sweep), (_, python) = code_blocks(ROOT / "README.md")
    assert set(testing.strip().split(" && ")) <= set((ROOT / ".ci/run").read_text().splitlines())

    _, _, arguments = first_run.partition(" && .venv/bin/coop ")
    assert "Stable: yes" in cli(*arguments.split()).stdout
    assert (tmp_path / "results/paper_carry/report.html").exists()

    ((_, *arguments),) = commands(sweep)
    assert re.search(STABLE_AND_UNSTABLE, cli(*arguments).stdout)

    exec(python, {})
    verdict, growth_rate = capsys.readouterr().out.split()
    assert verdict == "unstable"
    assert float(growth_rate) == pytest.approx(4.999, rel=0.01)


def test_every_guide_is_followed_by_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert [page.name for page in (ROOT / "docs/guides").glob("*.md") if f"guides/{page.name}" not in tests] == []


def test_write_a_controller(follow):
    run, swept, compared = follow("tutorial.md")
    assert "Stable: yes" in run
    assert "2 stable, 2 unstable" in swept
    row = re.search(r"final error \(m\)(.*)", compared)[1]
    pid, backstepping, adaptive = map(float, row.split())
    assert max(pid, adaptive) < backstepping / 100


def test_carry_with_my_robots(follow, tmp_path):
    shutil.copy(ROBOT_DATA / "ur_description/urdf/ur10_robot.urdf", tmp_path / "arm.urdf")
    listed, quick, slow, _ = follow("guides/carry_with_my_robots.md")
    assert "tool0" in listed
    assert re.search(r"Stable: yes.*\nOn target: yes.*\nFeasible: no.*speed", quick)
    assert re.search(r"Stable: yes.*\nOn target: yes.*\nFeasible: yes", slow)
    assert all((tmp_path / name).exists() for name in ("carry.csv", "slow/report.html"))


def test_map_stability(follow):
    poles, gains, timing, late = follow("guides/map_stability.md")
    assert "Lowest control rate" in poles
    assert all(re.search(STABLE_AND_UNSTABLE, swept) for swept in (gains, timing))
    assert late.startswith("Stable: no")
    assert "grows at" in late


def test_publish_a_comparison(follow, tmp_path):
    follow("guides/publish_a_law.md")
    study = tmp_path / "study"
    found = json.loads((study / "compare.json").read_text())
    assert [tuning["candidates"] for tuning in found["tunings"].values()] == [6, 6]
    assert found["controllers"][0]["sliding"] > 0
    assert (study / "draws.csv").read_text().count("completed") == 2 * 8
    assert (study / "compare.pdf").read_bytes().startswith(b"%PDF")
    assert all((study / name).exists() for name in ("box_rms_error.pdf", "report.html"))


def test_plan_a_move(follow, tmp_path):
    planned, run, _ = follow("guides/plan_a_move.md")
    assert "speed" in planned
    assert "Feasible: yes" in run
    assert (tmp_path / "bag/metadata.yaml").exists()


def test_write_an_nmpc(follow, tmp_path):
    (printed,) = follow("guides/write_an_nmpc.md")
    assert float(re.search(r"(\S+) m at the end", printed)[1]) < 1e-3
    assert len((tmp_path / "nmpc.py").read_text().splitlines()) < 60


def test_the_manual_names_every_scenario_key():
    named = set(re.findall(r"\w+", surface.manual_code()))
    keys = set(surface.keys())
    assert {key for key in keys if key.rpartition(".")[2] not in named} == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    """As on a git host, and in HTML tags too. The API's anchors exist only in the site, whose build checks them."""
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target) or target.parent.name == "api", link


def test_the_navigation_lists_every_page_once():
    listed = re.findall(r"^ +- (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(encoding="utf-8"), re.M)
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert sorted(name for name in listed if name.startswith("docs/")) == sorted(pages)
