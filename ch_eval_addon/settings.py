"""Every setting, declared once. The command line, the panel and the Python API are built from this list."""

import difflib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .errors import InputError
from .methods import METHODS
from .units import METRES, Length

Value = TypeVar("Value")
DEFAULT_TOLERANCE = "1%"
BACKDROPS = {"white": 1.0, "grey": 0.5, "black": 0.0}


@dataclass(frozen=True)
class Option:
    group: str
    label: str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    path: str = ""  # "file" or "folder" where the value names one
    # Belongs to this computer, and may name a program. In Blender it is a preference, so that a .blend file
    # from someone else can never set it.
    local: bool = False
    variable: str = ""  # the environment variable that stands in for an empty value


def option(default: Value, group: str, label: str, help: str, **details: Any) -> Value:
    return field(default=default, metadata={"option": Option(group, label, help, **details)})


# fmt: off
@dataclass(frozen=True)
class Settings:
    units: str = option(
        "auto", "reference", "Units", "What one unit of the reference is. auto takes it from the format or scene",
        choices=("auto", *METRES))
    accuracy: str = option(
        "", "reference", "Stated accuracy", "How accurate the reference itself is, such as 0.5mm")
    title: str = option("", "reference", "Object", "The object's name or inventory number, for the report")
    operator: str = option("", "reference", "Operator", "Who runs the evaluation, for the report")
    crs: str = option("", "reference", "Coordinate system", "The reference's coordinate system, for the report")

    views: int = option(125, "cameras", "Views", "Training and test views together", limits=(2, 10_000))
    test_views: int = option(
        25, "cameras", "Test views", "Views held back from the method and used for the image scores",
        limits=(1, 9_999))
    resolution: str = option("1920x1080", "cameras", "Resolution", "Width x height of each view, in pixels")
    lens: float = option(50.0, "cameras", "Lens", "Focal length in mm, on a 36 mm sensor", limits=(5, 1000))
    radius: float = option(
        0.0, "cameras", "Radius", "Distance from the cameras to the centre, in reference units. 0 fits the object",
        limits=(0, 1e12))
    hemisphere: bool = option(False, "cameras", "Upper half only", "Keep every camera above the object's centre")

    look: str = option(
        "unlit", "views", "Look", "unlit shows the stored colour; scene renders with Blender's lights and materials",
        choices=("unlit", "scene"))
    renderer: str = option(
        "cycles", "views", "Renderer", "Blender's renderer for the scene look", choices=("cycles", "eevee"))
    samples: int = option(32, "views", "Samples", "Samples per pixel for the scene look", limits=(1, 65_536))
    scene: str = option("", "views", "Scene", "A .blend file whose lights and world the scene look uses", path="file")
    blender: str = option(
        "", "views", "Blender", "Blender's executable, or a Python that has the bpy module, for the scene look",
        path="file", local=True)

    method: str = option(
        "trellis", "method", "Method", "What rebuilds the object from the training views", choices=tuple(METHODS))
    mode: str = option(
        "auto", "method", "Mode",
        "single gives the method one training view, multi many, and both makes a candidate of each. auto is multi "
        "wherever the method can take many", choices=("auto", "single", "multi", "both"))
    view: str = option(
        "", "method", "View", "The training view for single mode, such as train_007 or 7. If empty, the seed draws it")
    images: int = option(
        0, "method", "Images", "How many training views the method gets in multi mode. 0 gives it all",
        limits=(0, 10_000))
    steps: int = option(50, "method", "Steps", "TRELLIS's sampling steps in each of its stages", limits=(1, 10_000))
    cfg: float = option(3.0, "method", "CFG", "TRELLIS's guidance strength, in both stages", limits=(0, 100))
    fusion: str = option(
        "stochastic", "method", "Fusion",
        "How TRELLIS joins many views. stochastic reads the next view in each step; multidiffusion reads all in every "
        "step, and is far slower", choices=("stochastic", "multidiffusion"))
    use_all_views: bool = option(
        False, "method", "Use all views", "Raise the steps to the number of views, so that stochastic reaches them all")
    bake: bool = option(
        False, "method", "Bake a texture",
        "Score upstream's simplified, textured GLB in place of the raw mesh. Needs packages that are licensed for "
        "non-commercial use only")
    trellis2_pipeline: str = option(
        "1024_cascade", "method", "Pipeline", "TRELLIS.2's resolution, and whether it gets there in two passes",
        choices=("512", "1024", "1024_cascade", "1536_cascade"))
    generator: str = option("", "method", "Name", "What the results call the command's generator")
    mesh_format: str = option(
        "glb", "method", "Mesh format", "The format in which the command saves its mesh",
        choices=("glb", "obj", "ply", "stl"))
    grid: int = option(256, "method", "Grid", "Cells along the visual hull's longest side", limits=(16, 768))
    poses: str = option(
        "estimated", "method", "Poses",
        "estimated finds the cameras from the images, as with photographs; known uses those that rendered them",
        choices=("estimated", "known"))
    triangles: int = option(
        0, "method", "Triangles", "How many triangles the mesh is reduced to. 0 is 100,000, or all of a plain hull",
        limits=(0, 50_000_000))
    texture_megapixels: float = option(
        0.0, "method", "Texture", "Megapixels of the texture. 0 is 16, or vertex colours for a plain hull",
        limits=(0, 68))
    timeout: float = option(
        0.0, "method", "Time-out", "Seconds after which the method is stopped. 0 never stops it", limits=(0, 1e7))
    seed: int = option(0, "method", "Seed", "Seeds the method, the alignment and the sampling", limits=(0, 2**31 - 1))
    gpu: int = option(0, "method", "GPU", "Which NVIDIA card generates, counted from 0", limits=(0, 63), local=True)
    trellis_python: str = option(
        "", "method", "TRELLIS's Python", "The Python of the environment that TRELLIS is installed in",
        path="file", local=True, variable="TRELLIS_PYTHON")
    trellis_root: str = option(
        "", "method", "TRELLIS's folder", "The clone of TRELLIS", path="folder", local=True, variable="TRELLIS_ROOT")
    trellis_model: str = option(
        "", "method", "TRELLIS's model",
        "A name on Hugging Face, or a folder with a pipeline.json. Left empty it is microsoft/TRELLIS-image-large",
        path="folder", local=True, variable="TRELLIS_MODEL")
    trellis2_python: str = option(
        "", "method", "TRELLIS.2's Python", "The Python of the environment that TRELLIS.2 is installed in",
        path="file", local=True, variable="TRELLIS2_PYTHON")
    trellis2_root: str = option(
        "", "method", "TRELLIS.2's folder", "The clone of TRELLIS.2",
        path="folder", local=True, variable="TRELLIS2_ROOT")
    trellis2_model: str = option(
        "", "method", "TRELLIS.2's model",
        "A name on Hugging Face, or a folder with a pipeline.json. Left empty it is microsoft/TRELLIS.2-4B",
        path="folder", local=True, variable="TRELLIS2_MODEL")
    openmvg_folder: str = option(
        "", "method", "OpenMVG's folder", "The folder of OpenMVG's programs, if they are not on the PATH",
        path="folder", local=True, variable="OPENMVG_BIN")
    openmvs_folder: str = option(
        "", "method", "OpenMVS's folder", "The folder of OpenMVS's programs, if they are not on the PATH",
        path="folder", local=True, variable="OPENMVS_BIN")
    command: str = option(
        "", "method", "Command",
        "A program and its arguments, with placeholders such as {images}, {cameras}, {seed} and {output}. No shell "
        "reads it", local=True)

    align: str = option(
        "auto", "scores", "Alignment",
        "auto scores a model that already lies on the reference as placed, and fits any other; similarity always "
        "fits rotation, position and size; rigid keeps the size; refine fits from where the model is; none moves "
        "nothing", choices=("auto", "similarity", "rigid", "refine", "none"))
    matrix: str = option(
        "", "scores", "Matrix", "A text file with the 4x4 matrix that places the candidate, used in place of a fit",
        path="file")
    cameras: str = option(
        "", "scores", "Cameras",
        "The cameras that were estimated with the candidate (COLMAP, OpenMVG or NeRF JSON), to align it by",
        path="file")
    reference_cameras: str = option(
        "", "scores", "Reference cameras",
        "The same cameras in the reference's coordinates, if the images were not rendered here", path="file")
    input_views: str = option(
        "", "scores", "Input views",
        "The training views that a ready candidate was made from, for the evidence map: all, or names with commas")
    tolerance: str = option(
        "", "scores", "Tolerance",
        "Largest acceptable distance: 0.002, 2mm, or 1% of the reference's diagonal. Left empty it is 1%, and "
        "there is no pass or fail")
    crop: str = option(
        "", "scores", "Crop",
        "Compares only what lies in a box: its lowest x, y and z, then its highest, in the reference's coordinates. "
        "In Blender, also the name of an object to use as the box, or of a vertex group of the reference")
    required_share: float = option(
        95.0, "scores", "Required share", "Percentage of both surfaces that must be within tolerance to pass",
        limits=(0, 100))
    metrics: str = option("all", "scores", "Scores", "Which scores to compute", choices=("all", "geometry", "image"))
    points: int = option(
        100_000, "scores", "Points", "Samples on each surface for the geometry scores", limits=(100, 20_000_000))
    backdrop: str = option(
        "white", "scores", "Backdrop", "The colour behind the object when views are scored", choices=tuple(BACKDROPS))
    lpips: str = option("vgg", "scores", "LPIPS network", "The network behind LPIPS", choices=("vgg", "alex"))
    weights: str = option(
        "", "scores", "LPIPS weights", "A folder that holds the network's weights, in place of a download",
        path="folder", local=True, variable="CH_EVAL_WEIGHTS")
# fmt: on

    def __post_init__(self) -> None:
        for name, spec in OPTIONS.items():
            value = getattr(self, name)
            if spec.variable and value == "":
                value = os.environ.get(spec.variable, "")
            object.__setattr__(self, name, _checked(name, spec, value))
        object.__setattr__(self, "resolution", "{}x{}".format(*self.size))
        if self.test_views >= self.views:
            raise InputError(
                f"views ({self.views}) counts training and test views together, "
                f"so it must be larger than test-views ({self.test_views})"
            )
        for name in ("tolerance", "accuracy"):
            try:
                Length.parse(getattr(self, name) or "1")
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        if self.matrix and self.cameras:
            raise InputError("Give either a matrix or cameras to align by, not both")
        if (self.matrix or self.cameras) and self.align not in ("auto", "refine"):
            raise InputError(f"A matrix or cameras cannot be combined with the alignment {self.align!r}")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of a view."""
        match = re.fullmatch(r"\s*(\d+)\s*[xX*\N{MULTIPLICATION SIGN}]\s*(\d+)\s*", self.resolution)
        if not match or not all(16 <= int(side) <= 8192 for side in match.groups()):
            raise InputError(f"resolution is {self.resolution!r}; write it like 1920x1080, each side from 16 to 8192")
        return int(match[1]), int(match[2])

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        for name in values.keys() - OPTIONS.keys():
            raise InputError(f"There is no setting {name!r}{suggestion(name, OPTIONS)}")
        return cls(**values)

    def values(self, *groups: str) -> dict[str, Any]:
        """The settings of these groups, or of all, that can be published: not the local ones, nor other methods'."""
        idle = {name for method in METHODS.values() for name in method.settings} - {*METHODS[self.method].settings}
        return {
            name: getattr(self, name)
            for name, spec in OPTIONS.items()
            if not spec.local and name not in idle and (not groups or spec.group in groups)
        }


OPTIONS: dict[str, Option] = {item.name: item.metadata["option"] for item in fields(Settings)}
DEFAULTS: dict[str, Any] = {item.name: item.default for item in fields(Settings)}


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, known, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def _checked(name: str, spec: Option, value: Any) -> Any:
    kind = type(DEFAULTS[name])
    shown = name.replace("_", "-")
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif name == "resolution" and isinstance(value, tuple | list):
        value = "x".join(map(str, value))
    elif name == "command" and isinstance(value, tuple | list):
        value = json.dumps(list(map(str, value)))
    elif isinstance(value, int | float) and not isinstance(value, bool) and kind in (float, str):
        value = kind(value)
    if type(value) is not kind:
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}[kind]
        raise InputError(f"{shown} must be {wanted}, not {value!r}")
    if spec.choices and value not in spec.choices:
        known = ", ".join(spec.choices)
        raise InputError(f"{shown} is {value!r}, not one of {known}{suggestion(value, spec.choices)}")
    if spec.limits and not (math.isfinite(value) and spec.limits[0] <= value <= spec.limits[1]):
        raise InputError(f"{shown} must lie between {spec.limits[0]:.10g} and {spec.limits[1]:.10g}, not {value:.10g}")
    return os.path.expanduser(value) if spec.path else value
