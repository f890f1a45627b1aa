"""All that knows of meshcat: its viewer's script, and a scene in the form that viewer.js hands to that viewer.

meshcat's Python side and its server are not used. The page drives the viewer itself, so it needs neither.
"""

import base64
import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

import numpy as np

from coop.errors import CoopError
from coop.views.scene import floor, shots
from coop.views.scene.animation import Animation
from coop.views.scene.camera import SLOPE, Viewpoint, framing
from coop.views.scene.meshes import Visual, VisualMesh
from coop.views.scene.strokes import Stroke

ASPECTS = (0.5, 0.75, 1.0, 1.2, 1.4, 1.6, 16 / 9, 2.1)  # the widths over heights for which the camera is framed
MOST_16_BIT_VERTICES = 0xFFFF


@functools.cache
def viewer_script() -> str:
    """meshcat's bundle, after the licences that must go with a copy of it."""
    spec = importlib.util.find_spec("meshcat")
    if spec is None or spec.origin is None:
        raise CoopError("the animation needs meshcat, which is not installed: pip install meshcat==0.3.2")
    folder = Path(spec.origin).parent / "viewer"
    bundled = json.loads((folder / "dist/main.min.js.THIRD_PARTY_LICENSES.json").read_text(encoding="utf-8"))
    notices = ["meshcat", (folder / "LICENSE").read_text(encoding="utf-8")]
    for library in bundled:
        notices.append(f"{library['name']} ({library['license']})\n{library.get('licenseText') or ''}")
    # Nothing in a licence may end the comment, or the script's element.
    comment = "\n".join(notices).replace("*/", "* /").replace("<", "(").replace(">", ")")
    return f"/*\n{comment}\n*/\n" + (folder / "dist/main.min.js").read_text(encoding="utf-8")


def _packed(array: np.ndarray, kind: str = "<f4") -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()


def _track(values: np.ndarray) -> str:
    """A value in each frame. One that never changes keeps a single frame."""
    is_constant = (values == values[0]).all()
    return _packed(values[:1] if is_constant else values)


def _mesh(mesh: VisualMesh) -> dict[str, str]:
    index_type = "<u4" if len(mesh.vertices) >= MOST_16_BIT_VERTICES else "<u2"
    return {"vertices": _packed(mesh.vertices), "faces": _packed(mesh.faces, index_type)}


def _strokes(strokes: list[Stroke]) -> list[dict[str, Any]]:
    return [
        {"segments": _packed(stroke.segments), "colour": stroke.colour, "width": stroke.width}
        for stroke in strokes
        if len(stroke.segments)
    ]


def _views(shot: shots.Shot, viewpoint: Viewpoint) -> list[dict[str, Any]]:
    cameras = {aspect: framing(shot.points, viewpoint, aspect) for aspect in ASPECTS}
    return [
        {"aspect": aspect, "target": camera.target.tolist(), "eye": camera.eye.tolist()}
        for aspect, camera in cameras.items()
    ]


def _stage(viewpoint: Viewpoint, least_extent: float) -> dict[str, Any]:
    return {
        "sky": floor.SKY,
        "floor": floor.FLOOR,
        "grid": floor.GRID,
        "spacing": floor.GRID_SPACING,
        "line": floor.GRID_LINE,
        "haze": floor.HAZE,
        "shadow": floor.SHADOW,
        "sun": viewpoint.sun.tolist(),
        "leastExtent": least_extent,  # m: the floor and the shadows shrink no further as the reader zooms in
    }


def encode(scene: Animation) -> dict[str, Any]:
    """JSON, with arrays as base64. A mesh that several parts share is stored once."""
    meshes: dict[VisualMesh, int] = {}

    def described(parts: list[Visual]) -> list[dict[str, Any]]:
        return [
            {
                "mesh": meshes.setdefault(part.mesh, len(meshes)),
                "colour": part.colour,
                "matrix": part.placement.T.ravel().round(9).tolist(),
            }
            for part in parts
        ]

    actors = [
        {
            "name": actor.name,
            "parts": described(actor.parts),
            "strokes": _strokes(actor.strokes),
            "isAnnotation": actor.is_annotation,
            "position": _track(actor.motion.position),
            "quaternion": _track(actor.motion.rotation.as_quat()),
            "scale": _track(np.ones((1, 3)) if actor.scale is None else actor.scale),
        }
        for actor in scene.actors
    ]
    viewpoint = shots.run_viewpoint(scene)
    following = shots.following_shot(scene)
    return {
        "actors": actors,
        "paths": _strokes(scene.paths),
        "obstacles": described(scene.obstacles),
        "obstacleOutlines": _strokes(scene.obstacle_outlines),
        "meshes": [_mesh(mesh) for mesh in meshes],  # after every part has been described
        "camera": {
            "fixed": _views(shots.fixed_shot(scene), viewpoint),
            "following": _views(following, viewpoint),
            "shifts": _packed(following.shifts),
            "follows": shots.travels_far(scene),
            "slope": SLOPE,
        },
        "stage": _stage(viewpoint, framing(following.points, viewpoint, ASPECTS[-1]).distance),
    }
