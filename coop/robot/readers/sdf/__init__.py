"""SDFormat, the format of Gazebo and Drake: robots and worlds.

For a robot:

- `relative_to`, `attached_to`, `expressed_in`, degrees and quaternions are read. Any link or frame can be the tool.
- An <include> may have `name`, `pose`, `placement_frame` and `merge`.
- The model's own <pose> counts if a joint ties it to `world`. Otherwise the scenario's base places the model.
- A missing part of <inertial> takes SDF's default, 1 kg or 1 kg·m², with a warning. `auto` is computed for boxes,
  cylinders, capsules and ellipsoids, and refused for other shapes.
- A <limit> with equal ends locks the joint. An effort or a velocity that is not above 0 is no limit.
- Damping, friction, mimics and Drake's rotors are as in a URDF, and springs act.
- Ball, universal, revolute2 and screw joints are refused on the chain, and locked elsewhere with a warning.
- Plugins, gearboxes, <gravity>, <static>, <velocity_decay> and unknown tags are left out, with a warning.
- A cone is taken as the cylinder round it.
"""
