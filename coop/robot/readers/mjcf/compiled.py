"""MuJoCo's compiled model of a file. Only its compiler gets defaults, includes and inertias from geoms right."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coop.errors import InputError, missing_extra
from coop.formats.resources import depend_on
from coop.robot.readers.mjcf.enums import JOINT_WRAP, InertiaFromGeoms
from coop.robot.readers.wording import listed
from coop.wording import counted

SPECK = 1e-4  # m: the radius of the sphere that stands for a missing mesh
NO_MASS = 1e-14  # what a massless body is given, since MuJoCo refuses one that moves
LEAST_MASS = 10 * NO_MASS  # a smaller mass or moment of inertia is none


@dataclass(frozen=True)
class Compiled:
    model: Any
    mesh_files: dict[int, str]  # by mesh; one whose vertices are written in the XML has none
    mesh_frames: dict[int, tuple[np.ndarray, np.ndarray]]  # `refpos` and `refquat`
    warnings: list[str]
    missing_meshes: dict[int, str]  # by body: a file that is not found, and that the body's inertia depends on

    def name(self, kind: str, index: int) -> str:
        """Of a body, joint, tendon, actuator or equality."""
        if name := getattr(self.model, kind)(index).name:
            return name
        number = index if kind == "body" else index + 1  # the world is body 0
        return f"{kind}_{number}"

    def is_enabled(self, *flags: str) -> bool:
        """Whether `<option><flag>` leaves all of these on."""
        import mujoco

        bits = (int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")) for flag in flags)
        return not self.model.opt.disableflags & sum(bits)

    def nonzero(self, field: str) -> list[int]:
        """The rows of an array that are set. An earlier MuJoCo may lack the array."""
        values = np.asarray(getattr(self.model, field, ()))
        return np.flatnonzero(values.any(axis=tuple(range(1, values.ndim)))).tolist()

    def tendon_terms(self, tendon: int) -> dict[int, float] | None:
        """The coefficient of each joint in a fixed tendon's length. None for a spatial tendon."""
        model = self.model
        terms: dict[int, float] = {}
        first = model.tendon_adr[tendon]
        for wrap in range(first, first + model.tendon_num[tendon]):
            if model.wrap_type[wrap] != JOINT_WRAP:
                return None
            j = int(model.wrap_objid[wrap])
            terms[j] = terms.get(j, 0.0) + float(model.wrap_prm[wrap])
        return {j: coefficient for j, coefficient in terms.items() if coefficient}


def compile_mjcf(path: Path) -> Compiled:
    try:
        import mujoco
    except ImportError:
        raise missing_extra("MJCF", "MuJoCo", "mujoco") from None
    try:
        needed = sorted(map(os.path.abspath, mujoco.mju_getXMLDependencies(str(path))))
    except (ValueError, mujoco.FatalError):
        needed = []  # compiling says better what is wrong
    for file in needed:
        depend_on(file)
    warnings: list[str] = []
    unweighed: list[tuple[Any, str]] = []
    try:
        try:
            spec = _spec(path)
            model = spec.compile()
        except ValueError:
            spec = _spec(path)
            warnings, unweighed = _do_without_missing_meshes(spec, path, needed)
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot read it: {' '.join(str(error).split())}") from None
    frames = {mesh.id: (np.array(mesh.refpos), np.array(mesh.refquat)) for mesh in spec.meshes}
    missing = {body.id: file for body, file in unweighed}
    if unweighed and spec.compiler.settotalmass > 0:  # every mass is scaled by the sum of all
        _, first_file = unweighed[0]
        for body in np.flatnonzero(model.body_mass > LEAST_MASS).tolist():
            missing.setdefault(body, first_file)
    return Compiled(model, _mesh_files(spec, model, path, needed), frames, warnings, missing)


def _mesh_files(spec: Any, model: Any, path: Path, needed: list[str]) -> dict[int, str]:
    found = {}
    for mesh in spec.meshes:
        if not mesh.file:
            continue
        own = os.fsdecode(model.paths[model.mesh_pathadr[mesh.id] :].partition(b"\0")[0])  # in full, if it is attached
        places = [own] if os.path.isabs(own) else _places(spec, mesh, path, needed)
        if file := next(filter(os.path.isfile, places), None):
            found[mesh.id] = file
            depend_on(file)
    return found


def _spec(path: Path) -> Any:
    """Without the assets that are only for the eye, with every body kept, and with massless ones allowed."""
    import mujoco

    if path.suffix == ".xml":
        spec = mujoco.MjSpec.from_file(str(path), include={})
    else:  # MuJoCo goes by the suffix
        spec = mujoco.MjSpec.from_file(f"{path}.xml", include={f"{path}.xml": path.read_bytes()})
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for unneeded in (*spec.textures, *spec.skins, *spec.keys):
        spec.delete(unneeded)
    spec.compiler.fusestatic = False
    spec.compiler.boundmass = max(spec.compiler.boundmass, NO_MASS)
    spec.compiler.boundinertia = max(spec.compiler.boundinertia, NO_MASS)
    return spec


def _places(spec: Any, mesh: Any, path: Path, needed: list[str]) -> list[str]:
    """Where MuJoCo looks for a mesh's file. That of an included or attached model may be beside that model."""
    name = mesh.file.replace("\\", "/")
    if spec.strippath:
        name = os.path.basename(name)
    usual = os.path.abspath(path.parent / mesh.compiler.meshdir / name)
    parts = [part for part in Path(os.path.normpath(name)).parts if part not in ("..", os.sep)]
    alike = [file for file in needed if file.endswith(os.sep + os.path.join(*parts))]
    if usual in needed:
        return [usual, *alike]
    return [*alike, usual]


def _gives_inertia(geom: Any) -> bool:
    """Whether the compiler counts a geom in its body's inertia."""
    low, high = geom.compiler.inertiagrouprange
    if geom.parent.name == "world" or not low <= geom.group <= high:
        return False
    rule = int(geom.compiler.inertiafromgeom)
    if rule == InertiaFromGeoms.AUTO:
        return not geom.parent.explicitinertial
    return rule == InertiaFromGeoms.TRUE


def _do_without_missing_meshes(spec: Any, path: Path, needed: list[str]) -> tuple[list[str], list[tuple[Any, str]]]:
    """A geom of one becomes a point, with the mass that it states. A mass that came from its volume is unknown.

    Returns the warnings, and each body whose inertia is thereby wrong, with the file that it lacks.
    """
    import mujoco

    missing = {}
    for mesh in [mesh for mesh in spec.meshes if mesh.file]:
        places = _places(spec, mesh, path, needed)
        if not any(map(os.path.isfile, places)):
            missing[mesh.name or Path(mesh.file).stem] = places[0]
            spec.delete(mesh)
    if not missing:
        return [], []

    points = []
    lost = []
    unweighed = []
    for geom in [geom for geom in spec.geoms if geom.meshname in missing]:
        states_mass = not math.isnan(geom.mass)
        has_mass = geom.mass if states_mass else geom.density
        if has_mass and _gives_inertia(geom):
            unweighed.append((geom.parent, missing[geom.meshname]))
            name = geom.parent.name or "a body with no name"
            if states_mass:
                points.append(name)
            else:
                lost.append(name)
        geom.type = mujoco.mjtGeom.mjGEOM_SPHERE
        geom.meshname = ""
        geom.size = [SPECK, 0, 0]
        if not states_mass:
            geom.mass = 0.0
    example = next(iter(missing.values()))
    how_many = counted(len(missing), "mesh file")
    return [f"{how_many} not found, such as {example} ({_consequence(lost, points)})"], unweighed


def _consequence(lost: list[str], points: list[str]) -> str:
    """Of missing meshes, for the bodies that have `lost` a mass, and those in which one is now at `points`."""
    effects = []
    if lost:
        effects.append(f"the mass of {listed(lost)} lacks that of a mesh")
    if points:
        effects.append(f"a mesh of {listed(points)} is taken as a point mass")
    if not effects:
        return "the dynamics do not need them"
    return f"so {', and '.join(effects)}; restore it, or give `inertias`"
