"""Running each job in a fork of a warm server, so that the caller outlives whatever it does."""
