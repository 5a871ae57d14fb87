"""The only code in this package that imports bpy. It needs nothing else but NumPy."""
