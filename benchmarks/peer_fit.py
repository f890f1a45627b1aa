"""The Manutec's identification as it is usually written: a NumPy model, `solve_ivp` and `least_squares`."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

TORQUE = np.array([-126.0, 252.0, 72.0])
ROTORS = 0.0013 * np.array([[105**2, 0, 0], [0, 210**2, 60], [0, 60, 60**2]])
M2, X2, Z2, M3, X3, Z3, L2, L3, PAYLOAD, G = 56.5, 0.172, 0.205, 60.3, 0.028, 0.202, 0.5, 0.98, 10.0, 9.81


def rate(_: float, x: np.ndarray, torque: np.ndarray, inertia: np.ndarray) -> np.ndarray:
    """M and its two derivatives in closed form, and the Coriolis forces from those."""
    (ixx, iyy, izz, ixz), v = inertia, x[3:]
    s2, s3, s23 = np.sin([x[1], x[2], x[1] + x[2]])
    c2, c3, c23 = np.cos([x[1], x[2], x[1] + x[2]])
    first, second = M3 * Z3 + PAYLOAD * L3, M3 * Z3**2 + PAYLOAD * L3**2
    upper, lower, both = 2.73 - 0.64 + M2 * Z2**2 + (M3 + PAYLOAD) * L2**2, iyy - izz + second, first * L2
    side2, side3 = -0.46 - M2 * X2 * Z2 - M3 * X3 * L2, ixz - M3 * X3 * Z3
    m11 = 1.16 + 0.64 + izz + M2 * X2**2 + M3 * X3**2 + upper * s2**2 + lower * s23**2 + 2 * both * s2 * s23
    m33, m13 = ixx + second, side3 * c23
    m12, m23 = side2 * c2 + m13, m33 + both * c3
    m22 = 2.58 + M2 * Z2**2 + (M3 + PAYLOAD) * L2**2 + m33 + 2 * both * c3
    M = np.array([[m11, m12, m13], [m12, m22, m23], [m13, m23, m33]]) + ROTORS
    b11, b13 = 2 * c23 * (lower * s23 + both * s2), -side3 * s23
    a11, a12 = b11 + 2 * c2 * (upper * s2 + both * s23), b13 - side2 * s2
    by2 = np.array([[a11, a12, b13], [a12, 0, 0], [b13, 0, 0]]) @ v
    by3 = np.array([[b11, b13, b13], [b13, -2 * both * s3, -both * s3], [b13, -both * s3, 0]]) @ v
    weight3 = G * first * s23
    weight2 = G * (M2 * Z2 + (M3 + PAYLOAD) * L2) * s2 + weight3
    pull = np.array([0, v @ by2 / 2 + weight2, v @ by3 / 2 + weight3])
    return np.concatenate([v, np.linalg.solve(M, torque + pull - by2 * v[1] - by3 * v[2])])


def fit(tables: list[np.ndarray], tolerance: float = 1e-8) -> np.ndarray:
    """From tables of t, u1..u3, q1..q3. It takes the inputs as constant, which they are."""

    def residuals(inertia: np.ndarray) -> np.ndarray:
        errors = []
        for table in tables:
            t, arguments = table[:, 0], (TORQUE * table[0, 1:4], inertia)
            run = solve_ivp(rate, (0, t[-1]), np.zeros(6), "DOP853", t, args=arguments, rtol=tolerance, atol=tolerance)
            errors.append(run.y[:3].T - table[:, 4:])
        return np.ravel(errors)

    return least_squares(residuals, [11.0, 8.0, 0.8, 0.5], bounds=([0, 0, 0, -np.inf], np.inf)).x
