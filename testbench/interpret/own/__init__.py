"""The semantics that a user's `--semantics` file gives to the operations of their own dialects."""
