"""`review`: whether a change to a compiler is safe, from a build before it and a build after it."""
