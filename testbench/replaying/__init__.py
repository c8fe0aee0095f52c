"""Bug reports: reading the ones that people paste, and writing ours."""
