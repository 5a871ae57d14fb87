"""What runs in the user's TRELLIS environment.

That is Python 3.10 without our engine, so nothing here imports from outside this folder but the standard library and
what TRELLIS itself needs. The latter is imported on use, so that a missing package becomes a plain message.
"""
