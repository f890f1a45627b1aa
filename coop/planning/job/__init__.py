"""The whole job: the approach from where the robots are parked, the carry, and the retreat."""
