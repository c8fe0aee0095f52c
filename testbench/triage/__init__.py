"""From one failing Case to its cause, a small test and a report."""
