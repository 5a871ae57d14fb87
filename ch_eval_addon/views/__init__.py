"""Cameras, the renderers and data set files. `cameras` needs only NumPy."""
