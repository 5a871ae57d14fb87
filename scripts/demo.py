#!/usr/bin/env python3
"""Set up `.venv` and run `ch-eval demo` in it, with any further arguments."""

import sys

from environments import engine, run

if __name__ == "__main__":
    run(engine(), "-m", "ch_eval_addon", "demo", *sys.argv[1:])
