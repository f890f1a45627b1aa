"""Finding the keys that do nothing, by trying other values for them.

Each key that is not at its default gets other values, and the plant and the controller are evaluated at a few instants.
A key that changes nothing there is tried on the whole run, and is reported only if those runs agree.

- A run tries every key that it sets, except those that describe the scene (masses, sizes, poses, the reference's path),
  `[start]`, `[simulation]` and `[metrics]`. A limit that is not reached still counts as acting. Nothing is tried if the
  controller holds something that cannot be copied, such as an open file.
- A sweep also tries the varied keys: at the ends of each range, at 16 other points, and where a grid's rows differ
  most. Unless that is every point, the warning says so. A note names any key along which a grid's rows are all equal.
- A tuning also tries the tuned keys, at the first candidate and the best.
- A comparison tries each controller's keys. A shared key that only some of them use gets a note, not a warning.
"""
