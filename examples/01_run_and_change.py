"""Load a scenario, change a key, simulate, and read the arrays."""

import coop

scenario = coop.load_scenario("paper_carry")
for kd in (20.0, -5.0):
    result = coop.simulate(scenario.replace({"controller.kd": kd, "reference.offset": [0.001, 0, 0]}))
    print(f"kd = {kd}: {result.summary.sentence()}")
    print("  the first robot's grasp force at the end:", result.wrench[-1, 0, :3].round(2), "N")
