"""The Surface type, its file formats, and queries on it. `model` and `bundle` need only NumPy."""
