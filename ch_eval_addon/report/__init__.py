"""Results for people: tables, figures, the report and exports. `tables` needs nothing that Blender lacks."""
