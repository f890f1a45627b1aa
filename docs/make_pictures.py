"""Draw the scene's pictures in docs/images/.

    python docs/make_pictures.py             all of them
    python docs/make_pictures.py NAME ...    those of some built-in scenarios

A scenario that has a [goal] is planned first.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

import coop
from coop.views.gif import write_gif, write_picture
from coop.views.scene.palette import in_one_palette

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs/images"
GALLERY_SIZE = (560, 315)  # pixels

# The scenario of the README's animation and of the picture in docs/views.md.
SHOWPIECE = "panel_three"

# The time of each picture, in s, where it is not the middle of the run.
TIMES = {
    "corridor_corner": 5.5,
    "crossing": 3.0,
    "doorway": 7.5,
    "flexible_five_link": 2.5,
    "flexible_two_link": 3.0,
    "hard_stop": 3.0,
    "lossy_network": 6.0,
    "manutec_voltage": 1.8,
    "motor_failure": 3.5,
    "panel_three": 8.0,
    "paper_tilted": 1.42,
    "paper_unstable": 1.35,
    "saturation": 1.5,
    "sideways_push": 4.0,
    "slung_load": 1.2,
    "spin_up": 6.0,
    "two_link_force": 0.6,
    "two_link_free": 0.6,
}


def result_of(name: str) -> coop.Result:
    scenario = coop.load_scenario(name)
    if scenario.goal is None:
        return coop.simulate(scenario.replace({"simulation.judge": False}))
    plan = coop.plan(scenario)
    if plan.result is None:
        sys.exit(f"{name}: no plan was found: {plan.reason}")
    return plan.result


def picture_of(result: coop.Result, t: float) -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "picture.png"
        write_picture(result, path, t)
        return Image.open(path).copy()


def save_animation(result: coop.Result, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_gif(result, Path(folder) / path.name)
        shutil.copyfile(Path(folder) / path.name, path)
    print(path.relative_to(ROOT))


def save_small(picture: Image.Image, path: Path) -> None:
    (indexed,) = in_one_palette([picture])
    indexed.save(path, optimize=True)
    print(path.relative_to(ROOT))


def main(names: list[str]) -> None:
    for name in names or sorted(path.stem for path in (ROOT / "scenarios").glob("*.toml")):
        result = result_of(name)
        picture = picture_of(result, TIMES.get(name, result.t[-1] / 2))
        save_small(picture.resize(GALLERY_SIZE, Image.Resampling.BOX), IMAGES / f"gallery/{name}.png")
        if name == SHOWPIECE:
            save_small(picture, IMAGES / "carry.png")
            save_animation(result, IMAGES / "carry.gif")


if __name__ == "__main__":
    main(sys.argv[1:])
