"""The calls to TRELLIS."""

import importlib
from typing import Any

from .job import Job, Json
from .meshes import Made
from .sampling import report_steps

_CHUNK = 4  # Upstream encodes all images at once, which for 100 of them needs several GB beside the weights.


def steps_for(request: Json, views: int) -> int:
    in_turn = request.get("fusion") == "stochastic"
    return max(request["steps"], views) if in_turn and request["use_all_views"] else request["steps"]


def views_read(job: Job, views: int) -> int:
    """Despite its name, stochastic gives step k view k, and so never reaches those beyond the last step."""
    steps = steps_for(job.request, views)
    if job.request.get("fusion") != "stochastic" or views <= steps:
        return views
    job.warnings.append(
        f"TRELLIS reads one view in each step, so it used the first {steps} of the {views} views. "
        "To use them all, set use-all-views or the fusion multidiffusion."
    )
    return steps


def _encode_in_chunks(job: Job, pipeline: Any) -> None:
    import torch

    encode = pipeline.encode_image

    def chunked(images: list[Any]) -> Any:
        features = []
        for start in range(0, len(images), _CHUNK):
            job.progress("TRELLIS: encoding the views", start / len(images))
            features.append(encode(images[start : start + _CHUNK]))
        return torch.cat(features)

    pipeline.encode_image = chunked


def run(job: Job, pipeline: Any, images: list[Any]) -> Made:
    import torch

    request, decode, latents = job.request, pipeline.decode_slat, []

    def decode_and_keep(latent: Any, formats: list[str]) -> Any:
        job.progress("TRELLIS: extracting the mesh")
        latents.append(latent)
        return decode(latent, formats)

    def bake() -> Any:
        # The Gaussians serve the texture alone, so they wait until the raw mesh is safe.
        with torch.no_grad():
            gaussians = decode(latents[0], ["gaussian"])["gaussian"][0]
        return importlib.import_module("trellis.utils.postprocessing_utils").to_glb(gaussians, mesh)

    pipeline.decode_slat = decode_and_keep
    _encode_in_chunks(job, pipeline)
    report_steps(job, pipeline.sparse_structure_sampler, "structure")
    report_steps(job, pipeline.slat_sampler, "shape and colour")
    sampler = {"steps": steps_for(request, len(images)), "cfg_strength": request["cfg"]}
    options = {
        "seed": request["seed"],
        "sparse_structure_sampler_params": sampler,
        "slat_sampler_params": sampler,
        "formats": ["mesh"],
        "preprocess_image": False,
    }
    details: Json = {
        "structure_sampler": {**pipeline.sparse_structure_sampler_params, **sampler},
        "latent_sampler": {**pipeline.slat_sampler_params, **sampler},
    }
    if request["mode"] == "single":
        mesh = pipeline.run(images[0], **options)["mesh"][0]
    else:
        mesh = pipeline.run_multi_image(images, mode=request["fusion"], **options)["mesh"][0]
        details["fusion"] = request["fusion"]
    # The last three of the six attributes are a normal map.
    colours = None if mesh.vertex_attrs is None else mesh.vertex_attrs[:, :3]
    return Made(mesh.vertices, mesh.faces, colours, details, bake)
