"""Whether a result is right, and which pass broke it. `refinement/` is its half in the worker."""
