"""Text and arrays in, a verdict out."""
