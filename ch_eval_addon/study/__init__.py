"""Studies: a grid of references, methods and settings, run through the pipeline and summed up.

`design` reads the file, `plan` turns its cells into steps, `work` does one step, `schedule` sees to all of them, and
`summary` writes what they found. `outcome` needs nothing that Blender lacks.
"""
