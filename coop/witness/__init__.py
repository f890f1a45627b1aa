"""Other engines, as witnesses that coop's physics is right."""
