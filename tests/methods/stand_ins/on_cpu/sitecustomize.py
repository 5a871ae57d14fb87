"""Lets TRELLIS's own code run on a CPU, by standing in for all that needs CUDA or a download."""

import functools
import importlib.machinery
import itertools
import sys
import types

import torch
from torch import nn
from torch.nn import functional


def provide(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None), __path__=[])
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules.get(parent) or provide(parent), child, module)
    return module


class CudaIsTheCpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, kinds, args=(), options=None):
        def moved(value):
            return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

        if function is torch.Tensor.cuda:
            return args[0]
        return function(*map(moved, args), **{key: moved(value) for key, value in (options or {}).items()})


class SparseConvTensor:
    benchmark = benchmark_record = thrust_allocator = _timer = force_algo = int8_scale = None

    def __init__(self, features, indices, spatial_shape, batch_size, grid=None, voxel_num=None, indice_dict=None, **_):
        self._features, self.indices, self.spatial_shape, self.batch_size = features, indices, spatial_shape, batch_size
        self.grid, self.voxel_num, self.indice_dict = grid, voxel_num, indice_dict

    @property
    def features(self):
        return self._features


class SubMConv3d(nn.Linear):
    """Looks at the middle voxel alone, which random weights do not mind."""

    def __init__(self, in_channels, out_channels, kernel_size, bias=True, **_):
        super().__init__(in_channels, out_channels, bias)
        self.out_channels = out_channels

    def forward(self, x):
        return SparseConvTensor(super().forward(x.features), x.indices, x.spatial_shape, x.batch_size)


def blocks(queries, keys=None):
    def spans(lengths):
        return itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(lengths)]))

    return list(zip(spans(queries), spans(keys or queries), strict=True))


def attention(q, k, v, mask=((slice(None), slice(None)),)):
    q, k, v = (tensor.transpose(1, 2) for tensor in (q, k, v))
    parts = [functional.scaled_dot_product_attention(q[:, :, a], k[:, :, b], v[:, :, b]) for a, b in mask]
    return torch.cat(parts, dim=2).transpose(1, 2)


class Encoder(nn.Module):
    """Sixteen tokens of eight numbers for each image."""

    def forward(self, images, is_training):
        return {"x_prenorm": functional.adaptive_avg_pool2d(images, (16, 8)).prod(dim=1)}


class EasyDict(dict):
    __setattr__ = dict.__setitem__

    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]


def check_tensor(tensor, shape, throw):
    return tensor.ndim == len(shape) and all(a in (None, b) for a, b in zip(shape, tensor.shape, strict=True))


def normalise(mean, std):
    return lambda images: (images - torch.tensor(mean)[:, None, None]) / torch.tensor(std)[:, None, None]


def compose(steps):
    return lambda images: functools.reduce(lambda value, step: step(value), steps, images)


provide("spconv.pytorch", SparseConvTensor=SparseConvTensor, SubMConv3d=SubMConv3d)
sys.modules["spconv.pytorch"].ConvAlgo = types.SimpleNamespace(Native=0)
provide("xformers.ops", memory_efficient_attention=attention)
provide("xformers.ops.fmha", BlockDiagonalMask=types.SimpleNamespace(from_seqlens=blocks))
provide("kaolin.utils.testing", check_tensor=check_tensor)
provide("torchvision.transforms", Compose=compose, Normalize=normalise)
provide("transformers", CLIPTextModel=None, AutoTokenizer=None)
provide("open3d.geometry", TriangleMesh=None)
provide("easydict", EasyDict=EasyDict)
provide("utils3d")
provide("rembg")  # Empty, so that any call to it fails the test.

torch.hub.load = lambda *_, **__: Encoder()
torch.cuda.is_available = lambda: True
torch.cuda.get_device_name = lambda *_: "CPU"
torch.cuda.get_device_capability = lambda *_: (7, 0)
torch.cuda.mem_get_info = lambda *_: (20e9, 24e9)
torch.set_num_threads(1)
CudaIsTheCpu().__enter__()
