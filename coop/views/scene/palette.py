"""Pictures in 256 colours, for a GIF or a small PNG."""

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

# The floor's gentle shades cover much of a picture, and thin lines little. Each needs its own way of choosing.
COLOURS = {Image.Quantize.MEDIANCUT: 63, Image.Quantize.MAXCOVERAGE: 192}
SAMPLED_FRAMES = 5


def in_one_palette(frames: list[Image.Image]) -> list[Image.Image]:
    """RGB pictures of one size with a common palette, so that colours do not flicker from one to the next."""
    chosen = np.unique(np.linspace(0, len(frames) - 1, SAMPLED_FRAMES).astype(int))
    strip = Image.fromarray(np.vstack([np.asarray(frames[k]) for k in chosen]))
    palettes = [strip.quantize(count, method).getpalette() or [] for method, count in COLOURS.items()]
    palette = np.unique(np.concatenate(palettes).reshape(-1, 3), axis=0).astype(np.uint8)
    tree = KDTree(palette)

    # Pillow's own lookup keeps six bits of each channel, which would draw bands across the floor.
    indexed = []
    for frame in frames:
        packed = np.asarray(frame.convert("RGBX")).view(np.uint32)[..., 0]
        colours, places = np.unique(packed, return_inverse=True)
        _, nearest = tree.query(colours.view(np.uint8).reshape(-1, 4)[:, :3])
        image = Image.fromarray(nearest.astype(np.uint8)[places].reshape(packed.shape))
        image.putpalette(palette.tobytes())
        indexed.append(image)
    return indexed
