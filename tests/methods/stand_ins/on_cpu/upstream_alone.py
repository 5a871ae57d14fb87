"""TRELLIS called as its README does, without the worker. Usage: upstream_alone.py ROOT MODEL OUT STEPS IMAGE..."""

import sys

import numpy as np
from PIL import Image


def main(root, model, out, steps, *files):
    sys.path.insert(0, root)
    from trellis.pipelines import TrellisImageTo3DPipeline

    pipeline = TrellisImageTo3DPipeline.from_pretrained(model)
    sampler = {"steps": int(steps), "cfg_strength": 3}
    options = {"seed": 0, "sparse_structure_sampler_params": sampler, "slat_sampler_params": sampler}
    images = [Image.open(file) for file in files]
    run, given = (pipeline.run_multi_image, images) if len(images) > 1 else (pipeline.run, images[0])
    mesh = run(given, formats=["mesh"], **options)["mesh"][0]
    np.savez(out, vertices=mesh.vertices.numpy(), faces=mesh.faces.numpy(), colours=mesh.vertex_attrs[:, :3].numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
