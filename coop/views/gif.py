"""A run as an animated GIF, or one instant of it as a PNG. Neither needs a browser or a graphics card."""

import math
import os

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from coop import folders
from coop.errors import InputError
from coop.result import Result
from coop.views.common.colours import ALARM, INK
from coop.views.common.motion import team_of
from coop.views.scene.animation import build_scene, frames_within
from coop.views.scene.palette import in_one_palette
from coop.views.scene.raster import Painter
from coop.views.scene.shots import run_cameras, still_camera

GIF_SIZE = (720, 450)  # pixels
PICTURE_SIZE = (1440, 810)
PICTURE_POSES = 500  # for each joint: enough of the motion to size the rails of prismatic joints

# Seconds of playing.
FRAME_TIME = 0.06  # a GIF counts in hundredths
LAST_FRAME_TIME = 1.0
SHORTEST_GIF = 1.0
LONGEST_GIF = 12.0


def write_gif(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a run as an animation of 720 × 450 pixels.

    It plays in real time, but for at least 1 s and at most 12 s. The clock in its corner gives any other speed.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        path: The GIF file, in a folder that exists.

    Raises:
        InputError: The file cannot be written, or the run's robot files cannot be read.
    """
    with folders.single_file(path) as scratch, scratch.open("wb") as file:
        frames, milliseconds = _gif_frames(result)
        first, *rest = in_one_palette(frames)
        first.save(file, "GIF", save_all=True, append_images=rest, duration=milliseconds if rest else 0, loop=0)


def write_picture(result: Result, path: str | os.PathLike[str], t: float | None = None) -> None:
    """Write one instant of a run as a PNG of 1440 × 810 pixels.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        path: The PNG file, in a folder that exists.
        t: The time, in s. The nearest saved sample is drawn; by default, the last.

    Raises:
        InputError: `t` is not within the run, the file cannot be written, or the run's robot files cannot be read.
    """
    end = float(result.t[-1])
    if t is None:
        t = end
    if not 0 <= t <= max(end, result.summary.end_time) + 1e-9:
        raise InputError(f"t = {t}: is not within the run, which lasts from 0 to {end:g} s")
    sample = int(_nearest_samples(result, np.array([t]))[0])
    samples = np.union1d(frames_within(result, PICTURE_POSES * len(team_of(result).joint_names)), [sample])
    scene = build_scene(result, samples)
    frame = int(np.searchsorted(samples, sample))

    width, height = PICTURE_SIZE
    image = Painter(scene, PICTURE_SIZE).paint(frame, still_camera(scene, frame, width / height))
    _add_clock(image, result, sample)
    with folders.single_file(path) as scratch:
        image.save(scratch, "PNG")


def _gif_frames(result: Result) -> tuple[list[Image.Image], list[int]]:
    """The frames, and how many milliseconds each is shown."""
    end = float(result.t[-1])
    playing_time = min(max(end, SHORTEST_GIF), LONGEST_GIF)
    times = np.linspace(0, end, 1 + math.ceil(playing_time / FRAME_TIME))
    samples, repeats = np.unique(_nearest_samples(result, times), return_counts=True)
    milliseconds = [round(1000 * FRAME_TIME) * int(count) for count in repeats]
    milliseconds[-1] = round(1000 * LAST_FRAME_TIME)
    speed = "" if end in (0, playing_time) else f"   {end / playing_time:.3g}× speed"

    scene = build_scene(result, samples)
    painter = Painter(scene, GIF_SIZE)
    width, height = GIF_SIZE
    frames = []
    for k, camera in enumerate(run_cameras(scene, width / height)):
        image = painter.paint(k, camera)
        _add_clock(image, result, samples[k], speed)
        frames.append(image)
    return frames, milliseconds


def _nearest_samples(result: Result, times: np.ndarray) -> np.ndarray:
    return np.interp(times, result.t, np.arange(len(result.t))).round().astype(int)


def _add_clock(image: Image.Image, result: Result, sample: int, note: str = "") -> None:
    decimals = 2 if result.t[-1] >= 1 else 4
    text = f"t = {result.t[sample]:.{decimals}f} s{note}"
    colour = INK
    if result.summary.status == "diverged" and sample == len(result.t) - 1:
        text += "   diverged"
        colour = ALARM
    size = image.height // 30
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size)
    ImageDraw.Draw(image).text((size, 0.7 * size), text, colour, font)
