"""The world's constants. They are here so that a change to one renews the compiled code."""

GRAVITY = 9.81  # m/s², along −z
