"""A ROS occupancy map: a YAML file and the image that it names, read by the rules of map_server.

The YAML file has `image`, `resolution`, `origin`, `negate`, `occupied_thresh`, `free_thresh` and any `mode`. The image
is a PGM, PNG, BMP, JPEG, TIFF or GIF, and `origin` is the x, y and yaw of its lower left corner.

A pixel whose colours have the mean x, from 0 to 255, is occupied with the probability p = 1 − x/255; under `negate`,
x/255; and in the mode `raw`, x/100. Its cell is occupied if p ≥ `occupied_thresh`, and free if p ≤ `free_thresh`. Any
other cell is unknown, as is one with a raw x over 100 or a pixel that is not opaque.
"""

import enum
import io
import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from coop.errors import InputError, choices, located
from coop.formats import files
from coop.formats.validation import LARGEST

MOST_CELLS = 4096 * 4096
MAX_YAML_BYTES = files.MEGABYTE
MAX_IMAGE_BYTES = 128 * files.MEGABYTE
IMAGE_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")  # Pillow's PPM takes in PGM and PBM
MODES = ("trinary", "scale", "raw")
REQUIRED = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")

_SWITCHES = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


class Occupancy(enum.IntEnum):
    """Each is the grey that map_saver gives it."""

    OCCUPIED = 0
    UNKNOWN = 205
    FREE = 254


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """`cells[i, j]` is the Occupancy of the square whose least corner is at (j, i) · resolution from the origin."""

    cells: np.ndarray
    resolution: float  # m
    origin: tuple[float, ...]  # x, y and yaw

    def as_files(self, name: str) -> dict[str, bytes]:
        """By their names: a YAML file that is called `name`, and its image. They read as this map."""
        from PIL import Image

        image = io.BytesIO()
        Image.fromarray(self.cells[::-1]).save(image, "PNG")
        header = {
            "image": f"{name}.png",
            "resolution": self.resolution,
            "origin": list(self.origin),
            "negate": 0,
            "occupied_thresh": 0.65,
            "free_thresh": 0.196,
        }
        return {name: yaml.safe_dump(header).encode(), f"{name}.png": image.getvalue()}


def read_map(path: Path) -> OccupancyMap:
    """From its YAML file.

    Raises:
        InputError: A file is missing or malformed, or the image has more than MOST_CELLS.
    """
    with located(path):
        header = _read_header(path)
        resolution = _number(header["resolution"], "resolution")
        if resolution <= 0:
            raise InputError(f"resolution: {resolution:g} must be above zero")
        if not isinstance(header["origin"], list) or len(header["origin"]) != 3:
            raise InputError("origin: needs three numbers, [x, y, yaw]")
        origin = tuple(_number(entry, "origin") for entry in header["origin"])
        shades, is_opaque = _read_image(Path(files.absolute(_word(header["image"], "image"), path.parent)))
        cells = _classified(shades, header)
    cells[~is_opaque] = Occupancy.UNKNOWN
    return OccupancyMap(np.ascontiguousarray(cells[::-1]), resolution, origin)  # an image's first row is its top


def _read_header(path: Path) -> dict[str, Any]:
    """With every value as text, since PyYAML's own rules take 5e-2 for a word."""
    if path.suffix.lower() in (".pgm", ".png"):
        raise InputError("is an image; name the map's YAML file, which gives its resolution and origin")
    try:
        header = yaml.load(files.read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"is not valid YAML: {' '.join(str(error).split())[:300]}") from None
    missing = [key for key in REQUIRED if not isinstance(header, dict) or key not in header]
    if missing:
        raise InputError(f"a map needs {', '.join(REQUIRED)}, but it has no {missing[0]}")
    return header


def _word(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{key}: needs a single value")
    return value.strip()


def _number(value: object, key: str) -> float:
    text = _word(value, key)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) <= LARGEST:
        raise InputError(f"{key}: {text[:80]!r} is not a finite number")
    return number


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the mean of its colours, from 0 to 255; and whether it is opaque."""
    from PIL import Image

    content = io.BytesIO(files.read_bytes(path, MAX_IMAGE_BYTES))
    too_large = f"{path}: has more than the limit of {MOST_CELLS:,} cells; crop it, or lower its resolution"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(content, formats=IMAGE_FORMATS)  # which reads only its header
        if image.width * image.height > MOST_CELLS:
            raise Image.DecompressionBombError
        if image.mode.startswith("I"):  # of 16 bits
            shades = np.asarray(image, np.float32) / 257
            return shades, np.ones(shades.shape, bool)
        pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path}: is not a PGM, PNG, BMP, JPEG, TIFF or GIF image") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: is damaged: {error}") from None
    return pixels[..., :3].mean(axis=2, dtype=np.float32), pixels[..., 3] == 255


def _classified(shades: np.ndarray, header: dict[str, Any]) -> np.ndarray:
    """Whatever lies between the two thresholds is unknown, in every mode."""
    mode = _word(header.get("mode", MODES[0]), "mode").lower()
    if mode not in MODES:
        raise InputError(f"mode: {mode[:80]!r}: {choices(mode, MODES)}")
    negate = _word(header["negate"], "negate").lower()
    if negate not in _SWITCHES:
        raise InputError(f"negate: {negate[:80]!r} must be 0 or 1")
    free = _number(header["free_thresh"], "free_thresh")
    occupied = _number(header["occupied_thresh"], "occupied_thresh")
    if not 0 <= free <= occupied <= 1:
        raise InputError(f"needs 0 ≤ free_thresh ≤ occupied_thresh ≤ 1, but they are {free:g} and {occupied:g}")

    if mode == "raw":  # the shade is a percentage
        probability = np.where(shades <= 100, shades / 100, np.float32("nan"))
    elif _SWITCHES[negate]:
        probability = shades / 255
    else:
        probability = (255 - shades) / 255
    cells = np.full(shades.shape, Occupancy.UNKNOWN, np.uint8)
    cells[probability <= free] = Occupancy.FREE
    cells[probability >= occupied] = Occupancy.OCCUPIED
    return cells
