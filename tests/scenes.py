"""Objects for the add-on's tests, and ways to look at what a job did with them. Needs bpy."""

import json
import os
import subprocess
from pathlib import Path

import bpy
import numpy as np
from PIL import Image


def material(colour=(0.8, 0.8, 0.8)):
    """An emitting material, which every renderer draws in its stored colour; and its nodes, links and emitter."""
    made = bpy.data.materials.new("Paint")
    if bpy.app.version < (5, 0):
        made.use_nodes = True
    nodes, links = made.node_tree.nodes, made.node_tree.links
    glow = nodes.new("ShaderNodeEmission")
    glow.inputs["Color"].default_value = (*colour, 1)
    links.new(glow.outputs[0], nodes["Material Output"].inputs["Surface"])
    return made, nodes, links, glow


def monkey(name="Scan"):
    """Blender's monkey, with a picture on it."""
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.object
    obj.name = name
    made, nodes, links, glow = material()
    picture = nodes.new("ShaderNodeTexImage")
    picture.image = bpy.data.images.new("Grid", 64, 64)
    picture.image.generated_type = "COLOR_GRID"
    links.new(picture.outputs["Color"], glow.inputs["Color"])
    obj.data.materials.append(made)
    return obj


def copy_of(obj, name="Copy"):
    twin = obj.copy()
    twin.name = name
    bpy.context.scene.collection.objects.link(twin)
    return twin


def square(name, height=0.0):
    """Two units wide, facing up."""
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, height))
    bpy.context.object.name = name
    return bpy.context.object


def values(obj, attribute):
    data = obj.data.attributes[attribute].data
    key, width = ("color", 4) if obj.data.attributes[attribute].data_type == "FLOAT_COLOR" else ("value", 1)
    found = np.empty(len(data) * width, np.float32)
    data.foreach_get(key, found)
    return found.reshape(-1, 4)[:, :3] if width == 4 else found


def results(state):
    return json.loads((Path(state.out) / "results.json").read_text())


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA")).astype(float)


def snapshot():
    """What a job must leave as it was."""
    scene = bpy.context.scene
    render = scene.render
    return {
        "objects": {
            obj.name: (np.array(obj.matrix_basis).tolist(), obj.hide_render, obj.hide_viewport, repr(obj.data))
            for obj in bpy.data.objects
        },
        "materials": {m.name: len(m.node_tree.nodes) for m in bpy.data.materials},
        "meshes": {mesh.name: (len(mesh.vertices), mesh.attributes.keys()) for mesh in bpy.data.meshes},
        "render": {
            "all": (render.engine, render.filepath, render.resolution_x, render.resolution_percentage,
                    render.film_transparent, scene.view_settings.view_transform, scene.camera and scene.camera.name),
        },
    }  # fmt: skip


def untouched(before):
    after = snapshot()
    return all(after[kind].get(name) == facts for kind in before for name, facts in before[kind].items())


def engine(*arguments):
    """Run the command line."""
    command = [os.environ["CH_EVAL_PYTHON"], "-m", "ch_eval_addon", *map(str, arguments)]
    environment = {key: value for key, value in os.environ.items() if key != "OCIO"}
    subprocess.run(command, check=True, capture_output=True, env=environment)
