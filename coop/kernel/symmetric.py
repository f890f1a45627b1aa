"""Symmetric 6 × 6 matrices, with an inverse held as Σ_k weight_k row_k row_kᵀ."""

import math
from typing import Annotated

import numpy as np

from coop.kernel.compiler import inlined, kernel, registers
from coop.kernel.record import Record, Square6, inline_array
from coop.kernel.vectors import REST, Mat3, Spatial, Vec3, read_spatial, write_spatial


class Symmetric(Record):
    entries: Square6  # only the upper triangle is kept
    rows: Square6  # L⁻¹ after `factor`; the eigenvectors after `diagonalise`
    weights: Annotated[np.ndarray, inline_array(6)]
    scratch: Square6


@inlined
def row(m: Symmetric, k: int) -> Spatial:
    return read_spatial(m.rows[k], 0)


@inlined
def reset(m: Symmetric, diagonal: float) -> None:
    for i in range(6):
        for j in range(6):
            m.entries[i, j] = 0.0
    for i in range(6):
        m.entries[i, i] = diagonal


@kernel
def add_outer(m: Symmetric, weight: float, x: Spatial) -> None:
    """m += weight · x xᵀ"""
    values = registers(6)
    write_spatial(values, 0, x)
    for i in range(6):
        for j in range(6):
            if j >= i:
                m.entries[i, j] += weight * values[i] * values[j]


@kernel
def factor(m: Symmetric, shift: float, floor: float) -> bool:
    """Invert m + shift · I through L D Lᵀ. Pivots are kept above `floor`; returns whether all were."""
    a, inverse, definite = registers(36), registers(36), True
    for i in range(6):
        for j in range(6):
            a[6 * i + j], inverse[6 * i + j] = m.entries[i, j], 1.0 if i == j else 0.0
    for k in range(6):
        pivot = a[7 * k] + shift
        definite &= pivot > floor
        m.weights[k] = weight = 1.0 / max(pivot, floor)
        for i in range(6):
            multiplier = a[6 * k + i] * weight
            for j in range(6):
                if k < i <= j:
                    a[6 * i + j] -= multiplier * a[6 * k + j]
                if j <= k < i:
                    inverse[6 * i + j] -= multiplier * inverse[6 * k + j]
    for i in range(6):
        for j in range(6):
            m.rows[i, j] = inverse[6 * i + j]
    return definite


@kernel
def solve(m: Symmetric, b: Spatial) -> Spatial:
    x = REST
    for k in range(6):
        x = x + row(m, k) * (m.weights[k] * (row(m, k) @ b))
    return x


@kernel
def inverse_trace(m: Symmetric) -> float:
    total = 0.0
    for k in range(6):
        total += m.weights[k] * (row(m, k) @ row(m, k))
    return total


@kernel
def times(m: Symmetric, x: Spatial) -> Spatial:
    values, product = registers(6), registers(6)
    write_spatial(values, 0, x)
    for i in range(6):
        product[i] = 0.0
        for j in range(6):
            product[i] += m.entries[min(i, j), max(i, j)] * values[j]
    return read_spatial(product, 0)


@kernel
def diagonalise(m: Symmetric) -> None:
    """Jacobi's method: eigenvectors into `rows`, eigenvalues into `weights`."""
    a, vectors, trace = m.scratch, m.rows, 0.0
    for i in range(6):
        trace += m.entries[i, i]
        for j in range(6):
            a[i, j] = m.entries[min(i, j), max(i, j)]
            vectors[i, j] = 1.0 if i == j else 0.0
    for _ in range(30):
        turned = False
        for p in range(5):
            for q in range(p + 1, 6):
                if abs(a[p, q]) > 1e-16 * trace:
                    _jacobi_rotation(m, p, q)
                    turned = True
        if not turned:
            break
    for i in range(6):
        m.weights[i] = max(a[i, i], 0.0)


@kernel
def _jacobi_rotation(m: Symmetric, p: int, q: int) -> None:
    a, vectors = m.scratch, m.rows
    half = 0.5 * (a[q, q] - a[p, p])
    t = a[p, q] / (half + math.copysign(math.sqrt(half * half + a[p, q] * a[p, q]), half))
    c = 1.0 / math.sqrt(1.0 + t * t)
    s = t * c
    for k in range(6):
        a[p, k], a[q, k] = c * a[p, k] - s * a[q, k], s * a[p, k] + c * a[q, k]
        vectors[p, k], vectors[q, k] = c * vectors[p, k] - s * vectors[q, k], s * vectors[p, k] + c * vectors[q, k]
    for k in range(6):
        a[k, p], a[k, q] = c * a[k, p] - s * a[k, q], s * a[k, p] + c * a[k, q]
    a[p, q] = a[q, p] = 0.0


@kernel
def solve3(m: Mat3, shift: float, b: Vec3) -> Vec3:
    """(m + shift · I)⁻¹ b for a symmetric, positive semi-definite m."""
    first = m.x.x + shift
    yx, zx = m.x.y / first, m.x.z / first
    second = m.y.y + shift - yx * m.x.y
    zy = (m.y.z - zx * m.x.y) / second
    third = m.z.z + shift - zx * m.x.z - zy * zy * second
    by = b.y - yx * b.x
    z = (b.z - zx * b.x - zy * by) / third
    y = by / second - zy * z
    return Vec3(b.x / first - yx * y - zx * z, y, z)
