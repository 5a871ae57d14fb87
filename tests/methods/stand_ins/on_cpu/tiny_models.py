"""Saves a pipeline of TRELLIS's own model classes, tiny and random. Usage: tiny_models.py TRELLIS_ROOT FOLDER"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

LATENT = {"in_channels": 8, "out_channels": 8, "cond_channels": 8, "model_channels": 48}
BLOCK = {"num_blocks": 1, "num_heads": 2}
DECODER = {"resolution": 8, "latent_channels": 8, "mlp_ratio": 1, "window_size": 4, **BLOCK}
GAUSSIANS = {
    "lr": dict.fromkeys(("_xyz", "_features_dc", "_opacity", "_scaling", "_rotation"), 1.0),
    "perturb_offset": False,
    "voxel_size": 1.0,
    "num_gaussians": 1,
    "3d_filter_kernel_size": 0.001,
    "scaling_bias": 0.01,
    "opacity_bias": 0.5,
    "scaling_activation": "exp",
}
MODELS = {
    "sparse_structure_flow_model": ("SparseStructureFlowModel", {"resolution": 4, "patch_size": 1, **LATENT, **BLOCK}),
    "sparse_structure_decoder": (
        "SparseStructureDecoder",
        {"out_channels": 1, "latent_channels": 8, "num_res_blocks": 1, "channels": [8, 8]},
    ),
    "slat_flow_model": ("SLatFlowModel", {"resolution": 8, "io_block_channels": [16], **LATENT, **BLOCK}),
    "slat_decoder_mesh": (
        "SLatMeshDecoder",
        {"model_channels": 256, "representation_config": {"use_color": True}, **DECODER},
    ),
    "slat_decoder_gs": ("SLatGaussianDecoder", {"model_channels": 48, "representation_config": GAUSSIANS, **DECODER}),
}
SAMPLER = {
    "name": "FlowEulerGuidanceIntervalSampler",
    "args": {"sigma_min": 1e-5},
    "params": {"steps": 25, "cfg_strength": 5.0, "cfg_interval": [0.5, 1.0], "rescale_t": 3.0},
}


def make_it_a_box(key, model):
    """Random weights alone give dust, which no fit can place. The box's skin and colours still follow the images."""
    if key == "sparse_structure_decoder":
        # A constant, summed over 3 x 3 x 3 voxels with zeros beyond the grid, is high off the border only.
        norm, _, convolution = model.out_layer
        norm.weight.zero_(), norm.bias.fill_(1), convolution.weight.fill_(1)
        convolution.bias.fill_(-22 * 8 * torch.nn.functional.silu(torch.tensor(1.0)))
    if key == "slat_decoder_mesh":
        model.out_layer.weight[:8] *= 0.05
        model.out_layer.bias[:8] = -1  # The eight corners' signed distances: inside.


def main(root, folder):
    sys.path.insert(0, root)
    from trellis import models

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    (folder / "ckpts").mkdir(parents=True)
    for key, (name, args) in MODELS.items():
        model = getattr(models, name)(**args)
        for weights in model.parameters():  # Upstream starts some layers at zero, which would hide the images.
            weights += 0.05 * torch.randn_like(weights)
        make_it_a_box(key, model)
        save_file(model.state_dict(), str(folder / "ckpts" / f"{key}.safetensors"))
        (folder / "ckpts" / f"{key}.json").write_text(json.dumps({"name": name, "args": args}))
    args = {
        "models": {key: f"ckpts/{key}" for key in MODELS},
        "sparse_structure_sampler": SAMPLER,
        "slat_sampler": SAMPLER,
        "slat_normalization": {"mean": [0.0] * 8, "std": [1.0] * 8},
        "image_cond_model": "stand-in",
    }
    (folder / "pipeline.json").write_text(json.dumps({"args": args}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
