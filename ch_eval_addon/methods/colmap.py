"""pycolmap, loaded in a safe order.

Its Linux wheel exports its own copy of zlib. If it is first to load the system's, the two are mixed, and the next PNG
that OpenCV writes aborts the process.
"""

import cv2  # noqa: F401
import pycolmap

__all__ = ["pycolmap"]
