"""Lagrange's equations from your own energies: a pendulum on a cart. Then the same for a built-in robot."""

import sympy as sp

import coop

t, m_c, m_p, l, g, b = sp.symbols("t m_c m_p l g b")
x, theta = sp.Function("x")(t), sp.Function("theta")(t)
bob = sp.Matrix([x + l * sp.sin(theta), -l * sp.cos(theta)])

kinetic = m_c * x.diff(t) ** 2 / 2 + m_p * bob.diff(t).dot(bob.diff(t)) / 2
values = {m_c: 2.0, m_p: 0.5, l: 0.8, g: 9.81, b: 0.1}
cart = coop.lagrange(kinetic, m_p * g * bob[1], [x, theta], damping=[b, 0], parameters=values)
print(cart.text())

arm = coop.derive("rr", symbols=True)
print("The determinant of the RR arm's mass matrix:", sp.factor(arm.mass_matrix.det()))
