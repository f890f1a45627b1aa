"""Running a scenario: filling the kernel's records, choosing the integrator, and collecting the result."""
