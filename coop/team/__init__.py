"""Teams: robots and an object put together, and the coupling layer's matrices."""
