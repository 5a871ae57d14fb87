"""Pipelines with the signatures of TRELLIS's and TRELLIS.2's. They print their calls and give a coloured tetrahedron.

SCRIPTED_FAULT makes them go wrong in one of the ways that the real ones do.
"""

import json
import os
import signal
from types import SimpleNamespace

import numpy as np
import torch

FAULT = os.environ.get("SCRIPTED_FAULT")
VERTICES = np.array([[0, 0, 0], [0.2, 0, 0], [0, 0.3, 0], [0, 0, 0.5]], np.float32).view(torch.Tensor)
FACES = np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]).view(torch.Tensor)
ATTRIBUTES = np.tile([1.0, 0.4, 0.2, 0.0, 0.6, 0.8], (4, 1)).view(torch.Tensor)


def note(call, **values):
    print("CALL", json.dumps({"call": call, **values}))


class Sampler:
    def sample_once(self):
        pass

    def sample(self, steps, **_):
        for _ in range(steps):
            self.sample_once()


class Pipeline:
    @classmethod
    def from_pretrained(cls, path):
        note("from_pretrained", path=path, attention=os.environ.get("ATTN_BACKEND"))
        if FAULT == "memory":
            try:
                raise RuntimeError("CUDA out of memory. Tried to allocate 386.00 MiB")
            except RuntimeError:
                raise OSError("Repository Not Found for url: /ckpts/slat_dec_mesh/resolve/main/.json")  # noqa: B904
        pipeline = cls()
        for name in cls.samplers:
            setattr(pipeline, name, Sampler())
            setattr(pipeline, f"{name}_params", {"steps": 2, "rescale_t": 3.0})
        return pipeline

    def cuda(self):
        pass

    def preprocess_image(self, image):
        return image.convert("RGB")


class TrellisImageTo3DPipeline(Pipeline):
    samplers = "sparse_structure_sampler", "slat_sampler"

    def encode_image(self, images):
        note("encode_image", images=len(images))
        return np.zeros((len(images), 1))

    def decode_slat(self, slat, formats):
        mesh = SimpleNamespace(vertices=VERTICES, faces=FACES[: 0 if FAULT == "empty" else 4], vertex_attrs=ATTRIBUTES)
        return {name: [mesh] for name in formats}

    def run(self, image, **options):
        return self.run_multi_image([image], mode=None, **options)

    def run_multi_image(
        self, images, seed, sparse_structure_sampler_params, slat_sampler_params, formats, preprocess_image, mode
    ):
        assert not preprocess_image and {image.mode for image in images} == {"RGB"}
        samplers = [sparse_structure_sampler_params, slat_sampler_params]
        note("run", images=len(self.encode_image(images)), seed=seed, samplers=samplers, formats=formats, mode=mode)
        self.sparse_structure_sampler.sample(**samplers[0])
        self.slat_sampler.sample(**samplers[1])
        return self.decode_slat(None, formats)


class Trellis2ImageTo3DPipeline(Pipeline):
    samplers = "sparse_structure_sampler", "shape_slat_sampler", "tex_slat_sampler"

    def run(self, image, seed, preprocess_image, pipeline_type):
        note("run", seed=seed, pipeline_type=pipeline_type)
        for name in (*self.samplers[:2], *self.samplers[1:]):
            getattr(self, name).sample(steps=2)
        voxels = {"attrs": None, "coords": None, "voxel_size": 1 / 512, "layout": {"base_color": slice(0, 3)}}
        methods = {"query_vertex_attrs": lambda: ATTRIBUTES, "simplify": lambda target: None}
        return [SimpleNamespace(vertices=VERTICES, faces=FACES, **voxels, **methods)]


def to_glb(*_, **options):
    import trimesh
    from PIL import Image

    note("to_glb", remesh=options.get("remesh"))
    if FAULT == "rasteriser":
        raise TypeError("GaussianRasterizationSettings.__new__() got an unexpected keyword argument 'kernel_size'")
    if FAULT == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGB", (2, 2), (255, 102, 51)))
    visual = trimesh.visual.TextureVisuals(uv=np.zeros((4, 2)), material=material)
    return trimesh.Trimesh(VERTICES.numpy()[:, [0, 2, 1]] * [1, 1, -1], FACES.numpy(), visual=visual)
