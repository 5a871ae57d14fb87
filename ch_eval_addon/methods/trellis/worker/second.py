"""The calls to TRELLIS.2."""

import importlib
from typing import Any

from .job import Job
from .meshes import Made
from .sampling import report_steps

_SAMPLERS = {"structure": "sparse_structure_sampler", "shape": "shape_slat_sampler", "texture": "tex_slat_sampler"}
_MOST_FACES = 2**24  # that nvdiffrast can draw


def views_read(job: Job, views: int) -> int:
    return 1


def run(job: Job, pipeline: Any, images: list[Any]) -> Made:
    request = job.request
    details = {"pipeline": request["pipeline"]}
    for what, name in _SAMPLERS.items():
        report_steps(job, getattr(pipeline, name), what)
        details[f"{what}_sampler"] = dict(getattr(pipeline, f"{name}_params"))
    mesh = pipeline.run(images[0], seed=request["seed"], preprocess_image=False, pipeline_type=request["pipeline"])[0]

    def bake() -> Any:
        mesh.simplify(_MOST_FACES)
        return importlib.import_module("o_voxel").postprocess.to_glb(
            vertices=mesh.vertices,
            faces=mesh.faces,
            attr_volume=mesh.attrs,
            coords=mesh.coords,
            attr_layout=mesh.layout,
            voxel_size=mesh.voxel_size,
            aabb=[[-0.5] * 3, [0.5] * 3],
            remesh=False,  # Upstream's example remeshes, which adds an inner wall that would be scored.
        )

    colours = mesh.query_vertex_attrs()[:, mesh.layout["base_color"]] if len(mesh.faces) else None
    return Made(mesh.vertices, mesh.faces, colours, details, bake)
