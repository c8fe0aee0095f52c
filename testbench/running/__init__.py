"""Taking one Case to its Outcome: the session, its compilers and executors, and `jit`."""
