"""Placing a candidate on the reference. `policy.align` is the way in."""
