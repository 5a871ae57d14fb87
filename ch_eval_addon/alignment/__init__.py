"""Placing a candidate on the reference. `policy.Aligner` is the way in."""
