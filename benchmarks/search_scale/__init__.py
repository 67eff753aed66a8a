"""Search over a large library."""
