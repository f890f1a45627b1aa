"""Step the plant from a loop of your own, at 500 Hz."""

import coop

plant = coop.Plant(coop.load_scenario("panel_three", {"duration": 2.0}), rate=500)
s = plant.reset()
while not plant.done:
    acceleration = s.reference.acceleration + 100 * s.error + 20 * s.error_rate
    s = plant.step(s.computed_torque(acceleration))
print(plant.result().summary.sentence())
