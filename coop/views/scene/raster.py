"""A scene drawn with no browser and no graphics card: flat-shaded triangles and a depth buffer."""

from dataclasses import dataclass

import numba
import numpy as np
import trimesh
from PIL import Image, ImageFilter

from coop.views.scene.actors import Actor
from coop.views.scene.animation import Animation
from coop.views.scene.camera import NEAR_PLANE, Camera
from coop.views.scene.floor import SHADOW, floor_picture
from coop.views.scene.meshes import Visual, VisualMesh
from coop.views.scene.strokes import Stroke

OVERSAMPLING = 2
SHADOW_BLUR = 0.004  # of the picture's height
STROKE_LIFT = 1.001  # in nearness, so that a line on a surface is not hidden by it
AMBIENT_LIGHT = 0.5
SUN_LIGHT = 0.36
CAMERA_LIGHT = 0.3
LARGEST_TRIANGLE = 4.0  # m, of an obstacle
MOST_SUBDIVIDED_FACES = 5000
EDGE_TOLERANCE = 1e-9  # in barycentric coordinates, so that no pixel falls between two triangles


@numba.njit
def _fill(
    image: np.ndarray, behind: np.ndarray, nearest: np.ndarray, triangles: np.ndarray, colours: np.ndarray
) -> None:
    """Blend each triangle, as `Camera.project` gives its corners, with `behind` where it is the nearest so far."""
    height, width = nearest.shape
    for i in range(len(triangles)):
        x0, y0, z0 = triangles[i, 0]
        x1, y1, z1 = triangles[i, 1]
        x2, y2, z2 = triangles[i, 2]
        twice_area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        is_visible = abs(twice_area) > 1e-9 and min(z0, z1, z2) > 0
        if not is_visible:
            continue
        top = max(min(y0, y1, y2), 0.0)
        bottom = min(max(y0, y1, y2) + 1, height)
        left = max(min(x0, x1, x2), 0.0)
        right = min(max(x0, x1, x2) + 1, width)
        if top >= bottom or left >= right:
            continue
        opacity = colours[i, 3]
        for y in range(int(top), int(bottom)):
            for x in range(int(left), int(right)):
                # The pixel's barycentric coordinates.
                u = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) / twice_area
                v = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) / twice_area
                z = z0 + u * (z1 - z0) + v * (z2 - z0)
                is_inside = u >= -EDGE_TOLERANCE and v >= -EDGE_TOLERANCE and u + v <= 1 + EDGE_TOLERANCE
                if is_inside and z > nearest[y, x]:
                    nearest[y, x] = z
                    for c in range(3):
                        image[y, x, c] = (1 - opacity) * behind[y, x, c] + opacity * 255 * colours[i, c] + 0.5


@dataclass(frozen=True, eq=False)
class _JoinedMesh:
    """Parts joined into one mesh, with a colour for each face."""

    vertices: np.ndarray
    faces: np.ndarray
    colours: np.ndarray

    @classmethod
    def of(cls, parts: list[Visual]) -> "_JoinedMesh":
        vertices = [np.zeros((0, 3))]
        faces = [np.zeros((0, 3), int)]
        colours = [np.zeros((0, 4))]
        start = 0
        for part in parts:
            vertices.append(part.vertices)
            faces.append(part.mesh.faces + start)
            colours.append(np.tile(part.colour, (len(part.mesh.faces), 1)))
            start += len(part.mesh.vertices)
        return cls(np.concatenate(vertices), np.concatenate(faces), np.concatenate(colours))

    def only(self, chosen: np.ndarray) -> "_JoinedMesh":
        """With the faces that a mask or some indices choose."""
        return _JoinedMesh(self.vertices, self.faces[chosen], self.colours[chosen])

    def posed(self, actor: Actor, frame: int) -> "_JoinedMesh":
        (vertices,) = actor.placed(self.vertices, np.array([frame]))
        return _JoinedMesh(vertices, self.faces, self.colours)

    def shadow(self, sun: np.ndarray) -> "_JoinedMesh":
        """White, and projected onto the floor along the sun's rays."""
        on_floor = self.vertices - np.outer(self.vertices[:, 2] / sun[2], sun)
        return _JoinedMesh(on_floor, self.faces, np.ones_like(self.colours))

    def lit(self, camera: Camera) -> tuple["_JoinedMesh", np.ndarray]:
        """With each face shaded on the side that the camera sees; and whether that is the face's front."""
        a, b, c = self.vertices[self.faces.T]
        normals = np.cross(b - a, c - a)
        is_front = np.einsum("ij,ij->i", normals, camera.eye - a) > 0
        lengths = np.linalg.norm(normals, axis=1) + 1e-30
        normals *= (np.where(is_front, 1, -1) / lengths)[:, None]
        sunlight = SUN_LIGHT * (normals @ camera.viewpoint.sun).clip(0)
        lamplight = CAMERA_LIGHT * (normals @ camera.viewpoint.back).clip(0)
        light = AMBIENT_LIGHT + sunlight + lamplight
        rgb = (self.colours[:, :3] * light[:, None]).clip(0, 1)
        return _JoinedMesh(self.vertices, self.faces, np.column_stack([rgb, self.colours[:, 3]])), is_front


def _in_small_triangles(part: Visual) -> Visual:
    """A triangle that reaches behind the camera is not drawn, as one of a long wall would."""
    vertices = part.vertices
    faces = part.mesh.faces
    while len(faces) < MOST_SUBDIVIDED_FACES and np.ptp(vertices[faces], axis=1).max() > LARGEST_TRIANGLE:
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)[:2]
    return Visual(VisualMesh(vertices, faces), part.colour)


class _Canvas:
    """A picture with its depth buffer, as one camera sees it."""

    def __init__(self, background: Image.Image, camera: Camera) -> None:
        self._camera = camera
        self._size = background.size
        self._image = np.array(background)
        self._nearest = np.zeros(self._image.shape[:2], np.float32)

    def picture(self) -> Image.Image:
        return Image.fromarray(self._image)

    def fill(self, meshes: list[_JoinedMesh]) -> None:
        """As one layer: of several translucent surfaces only the nearest tints a pixel, so they never hide it."""
        behind = self._image.copy()
        for mesh in meshes:
            triangles = self._camera.project(mesh.vertices, *self._size)[mesh.faces]
            _fill(self._image, behind, self._nearest, triangles, np.ascontiguousarray(mesh.colours))

    def draw(self, stroke: Stroke) -> None:
        """Each segment is a rectangle in the picture."""
        start, end = self._camera.project(self._in_front(stroke.segments), *self._size).swapaxes(0, 1)
        column, row, _ = (end - start).T
        across = np.column_stack([-row, column, np.zeros_like(row)]) / (np.hypot(column, row)[:, None] + 1e-30)
        across *= stroke.width * min(self._size) / 2
        rectangles = np.stack([start - across, start + across, end + across, end - across], axis=1)
        triangles = rectangles[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3) * (1, 1, STROKE_LIFT)
        colours = np.tile(stroke.colour, (len(triangles), 1))
        _fill(self._image, self._image, self._nearest, np.ascontiguousarray(triangles), colours)

    def _in_front(self, segments: np.ndarray) -> np.ndarray:
        """With the parts that are behind the camera cut off."""
        clearance = self._camera.depth(segments) - 2 * NEAR_PLANE
        is_kept = clearance.max(axis=1) > 0
        segments = segments[is_kept]
        clearance = clearance[is_kept]
        cut = clearance.clip(max=0) / -(np.ptp(clearance, axis=1, keepdims=True) + 1e-30)
        return segments + cut[..., None] * (segments[:, ::-1] - segments)


class Painter:
    """Paints the frames of an animation, as pictures of `size` pixels."""

    def __init__(self, scene: Animation, size: tuple[int, int]) -> None:
        self._size = size
        self._scene = scene
        obstacles = [_in_small_triangles(part) for part in scene.obstacles]
        self._solid_obstacles = _JoinedMesh.of([part for part in obstacles if part.is_opaque])
        self._glass_obstacles = _JoinedMesh.of([part for part in obstacles if not part.is_opaque])
        self._meshes = [_JoinedMesh.of(actor.parts) for actor in scene.actors]
        self._floors: dict[tuple[float, ...], np.ndarray] = {}  # the last one, by its camera

    def paint(self, frame: int, camera: Camera) -> Image.Image:
        """The floor and the shadows on it, what is opaque, the lines, the ghosts, and last the glass."""
        bodies = [self._solid_obstacles]
        markers: list[_JoinedMesh] = []
        ghosts: list[_JoinedMesh] = []
        glass = [self._glass_obstacles]
        strokes = self._scene.paths + self._scene.obstacle_outlines
        for actor, mesh in zip(self._scene.actors, self._meshes):
            if all(part.is_opaque for part in actor.parts):
                layer = markers if actor.is_annotation else bodies
            else:
                layer = ghosts if actor.is_annotation else glass
            layer.append(mesh.posed(actor, frame))
            strokes += [_posed_stroke(stroke, actor, frame) for stroke in actor.strokes]

        width, height = self._size
        floor = self._shaded_floor(bodies, camera)
        canvas = _Canvas(floor.resize((OVERSAMPLING * width, OVERSAMPLING * height), Image.Resampling.NEAREST), camera)
        canvas.fill([mesh.lit(camera)[0] for mesh in bodies + markers])
        for stroke in strokes:
            canvas.draw(stroke)
        lit_ghosts = [mesh.lit(camera) for mesh in ghosts]
        canvas.fill([mesh.only(~is_front) for mesh, is_front in lit_ghosts])  # far sides, which tint nothing inside
        canvas.fill([mesh.lit(camera)[0] for mesh in glass])
        return canvas.picture().reduce(OVERSAMPLING)

    def _shaded_floor(self, bodies: list[_JoinedMesh], camera: Camera) -> Image.Image:
        shadows = _Canvas(Image.new("RGB", self._size), camera)
        shadows.fill([mesh.shadow(camera.viewpoint.sun) for mesh in bodies])
        soft = shadows.picture().convert("L").filter(ImageFilter.GaussianBlur(SHADOW_BLUR * self._size[1]))
        darkness = SHADOW[3] / 255 * np.asarray(soft)[..., None]
        pose = (*camera.eye, *camera.target)
        if pose not in self._floors:
            self._floors = {pose: floor_picture(camera, *self._size)}
        floor = self._floors[pose]
        shaded = floor + darkness * (SHADOW[:3] - floor)
        return Image.fromarray((255 * shaded).round().astype(np.uint8))


def _posed_stroke(stroke: Stroke, actor: Actor, frame: int) -> Stroke:
    points = actor.placed(stroke.segments.reshape(-1, 3), np.array([frame]))
    return Stroke(points.reshape(-1, 2, 3), stroke.colour, stroke.width)
