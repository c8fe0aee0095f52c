"""Finding new faults: sweeps of one kernel, and generated programs."""
