"""What stands still in an SDF world, as a Description: a link for each of its links, fixed to the world.

That is the static models, and the links that fixed joints tie to them or to the world. A saved <state> gives their
poses and scales. A ground plane is the floor, any other plane is a plate of its `size`, and a <submesh> is the whole
mesh, with a warning. Other models, models with no <collision>, actors, populations and roads are left out, with a
warning. A missing include or collision mesh, a heightmap or a polyline is refused, since nothing would keep clear of
it. Gazebo's sun and ground plane need not be found.
"""

import dataclasses
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np

from coop.errors import InputError, located
from coop.formats.xmlfile import read_xml
from coop.geometry.shapes import Shape
from coop.robot.description import Description, Joint, RobotLink
from coop.robot.readers.flattened import read_flattened
from coop.robot.readers.sdf import values
from coop.robot.readers.sdf.document import WORLD, SdfDocument, SdfFrame
from coop.robot.readers.sdf.shapes import MissingMesh, read_shape
from coop.robot.readers.sdf.uris import ADVICE
from coop.robot.readers.wording import listed

MOST_SHAPES = 2000
MOST_NAMED = 8
_UNREAD = ("population", "actor", "road")


def read_world(path: Path) -> Description:
    """Every link's frame is the world's, so its collision shapes are placed in that.

    Raises:
        InputError: It is malformed, or a solid in it is not found or cannot be read: nothing would keep clear of that.
    """
    if path.suffix.lower() == ".json":  # as a result keeps it
        return read_flattened(path)
    root = read_xml(path)
    with located(path):
        if root.tag != "sdf":
            raise InputError(f"its root element is <{root.tag}>, and that of a world is <sdf>")
        document = SdfDocument(root, path, {})
        still = _still_links(document)
        links = {}
        for link in still:
            name = link.name_in(document.world)
            with located(f"link {name!r}"):
                if shapes := _shapes(document, link):
                    links[name] = RobotLink(name, collisions=shapes)
        count = sum(len(link.collisions) for link in links.values())
        if count > MOST_SHAPES:
            raise InputError(f"has {count} collision shapes, and the limit is {MOST_SHAPES}")
        joints = [Joint(name, "fixed", WORLD, name, np.eye(4)) for name in links]
        return Description({WORLD: RobotLink(WORLD)} | links, joints, warnings=_omissions(document, still))


def _still_links(document: SdfDocument) -> list[SdfFrame]:
    """Those of static models, and those that fixed joints tie to them or to the world. In a model's file, all."""
    links = document.world.within("link")
    if document.world.element.tag != "world":
        return links
    welds = []
    for joint in document.world.within("joint"):
        if joint.element.get("type") == "fixed" and not joint.is_static:
            assert joint.scope is not None
            with located(f"joint {joint.name_in(document.world)!r}"):
                ends = [joint.scope.find(values.word(joint.element, tag)) for tag in ("parent", "child")]
                welds.append({document.body(end) for end in ends})
    still = {document.world, *(link for link in links if link.is_static)}
    while tied := [weld for weld in welds if weld & still and weld - still]:
        still.update(*tied)
    return [link for link in links if link in still]


def _shapes(document: SdfDocument, link: SdfFrame) -> tuple[Shape, ...]:
    X_WL, scale = _as_saved(document, link)
    shapes = []
    for collision in link.element.findall("collision"):
        try:
            shape = read_shape(document, link, collision)
        except MissingMesh as error:
            raise InputError(f"the mesh {error} is not found; {ADVICE}") from None
        if shape is None:
            continue
        X_LS = shape.placement.copy()
        X_LS[:3, 3] *= scale
        size = np.array(shape.size) * np.linalg.norm(scale[:, None] * X_LS[:3, :3], axis=0)
        if shape.kind in ("cylinder", "capsule"):
            size[:2] = size[:2].max()
        shapes.append(dataclasses.replace(shape, size=tuple(size.round(12).tolist()), placement=X_WL @ X_LS))
    return tuple(shapes)


def _as_saved(document: SdfDocument, link: SdfFrame) -> tuple[np.ndarray, np.ndarray]:
    """A link's pose and scale. A world that Gazebo saved has a <state>, with its models as they were then moved."""
    nesting = [link]
    while nesting[0].scope is not None and nesting[0].scope.kind == "model":
        nesting.insert(0, nesting[0].scope)
    X = document.pose(link)
    scale = np.ones(3)
    state = document.world.element.find("state")
    for frame in nesting:
        state = _entry(state, frame)
        if state is not None and state.find("pose") is not None:
            X = values.pose(state) @ np.linalg.inv(document.pose(frame)) @ document.pose(link)
        if state is not None and state.find("scale") is not None:
            scale = np.array(values.numbers(state, "scale", (1, 1, 1)), float)
    return X, scale


def _entry(state: ET.Element | None, frame: SdfFrame) -> ET.Element | None:
    if state is None:
        return None
    return next((entry for entry in state.findall(frame.kind) if entry.get("name") == frame.name), None)


def _omissions(document: SdfDocument, still: list[SdfFrame]) -> tuple[str, ...]:
    world = document.world
    standing = set(still)
    models = world.within("model")

    def owners(links: list[SdfFrame]) -> list[str]:
        return [link.name_in(world).rpartition("::")[0] for link in links]

    def has(model: SdfFrame, path: str) -> bool:
        return any(link.element.find(path) is not None for link in model.within("link"))

    unread = [element for element in world.element if element.tag in _UNREAD]
    includes = {model.name: list(model.include) for model in models if model.include is not None}
    found = {
        "left out, since they are not static": owners([link for link in world.within("link") if link not in standing]),
        "left out, since they have no <collision>": [
            model.name_in(world) for model in models if has(model, "visual") and not has(model, "collision")
        ],
        "left out": [f"the {element.tag} {element.get('name', '')}" for element in unread],
        "the whole mesh is taken for a <submesh> of": owners(
            [link for link in still if link.element.find("collision/geometry/mesh/submesh") is not None]
        ),
        "<experimental:params> is not applied to": [
            name for name, children in includes.items() if any(child.tag == "experimental:params" for child in children)
        ],
    }
    return tuple(f"{what}: {listed(names, MOST_NAMED)}" for what, names in found.items() if names)
