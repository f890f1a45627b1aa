"""Control laws: the interface, and the built-in laws, one to a file."""
