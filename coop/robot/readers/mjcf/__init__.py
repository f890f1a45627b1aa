"""MJCF. MuJoCo compiles it, and each force, mass and constraint of the compiled model is kept, or else named.

Simulated, subject to <option><flag>:

- the mass of bodies, geoms and meshes, in included and attached models too;
- the armature of joints, actuators and fixed tendons;
- the springs of joints, and of a fixed tendon that moves with one joint;
- active joint and fixed-tendon equalities that lock a joint or tie it to another, exactly;
- each actuator's range of torque on a joint, which need not be symmetric;
- a body's `gravcomp`. Torques, their checks and a controller's `gravity` are then of the remaining weight.

Left out, with a warning:

- loose objects, fixed scenery and a free joint at the root;
- the armature of spatial tendons, the springs of other tendons, dead bands, and nonlinear and plastic terms;
- connect, weld and flex equalities, nonlinear ties, and ties among three or more joints;
- servos, muscles, actuator dynamics and delay, and other transmissions. A joint with no motor is named too;
- `gravcomp` in a joint with both `actuatorgravcomp` and `actuatorfrcrange`, where it is the motor's work;
- another gravity, a fluid medium, contact pairs, deformable parts and plugins.
"""
