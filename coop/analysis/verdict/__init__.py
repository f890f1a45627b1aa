"""Whether a run is stable. `judge.py` has the method on one page.

The evidence comes from perturbed runs: repeats of the run from a slightly disturbed state. The disturbance reaches all
that the loop carries: the object, the beams, the self-motions, the actuators, the sensors and the controller's state.
Noise, pushes, lost messages and control instants are the same, so whatever drives the error cancels in the difference.
Each threshold is a named constant in this package, with its reason.

The question is about the scenario continued, so `duration` does not change the verdict unless it changes the motion. A
loop that may vary with time is followed to at least 10 s: one with formulas, or whose controller reads `s.t`, has a
clock in its state or keeps memory in its attributes. A singularity or a joint limit that is first met after the end
does not count, and the test stops there. Nor does a torque limit that the run never met, or a later grasp or release.

An estimate of the Lyapunov exponent is given up after 25 to 320 s, depending on what a second costs. A switching
controller must bring a 1 cm disturbance down to its chatter. A sampled switch can hide from a small disturbance, so
where the error still swings, one as large as the swing must die away too. If something also drives such a loop, the
swing may be a limit cycle, and the verdict is undecided.
"""
