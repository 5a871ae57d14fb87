"""From an exception inside TRELLIS to one sentence with the remedy."""

import re

from .job import Json, PlainError, SetupError

NO_SUBMODULE = "{label} was cloned without FlexiCubes; run git submodule update --init --recursive in its folder"

# A pattern for "ExceptionName: message", the kind of failure, and the sentence. The first that matches wins.
_KNOWN = (
    (r"No module named '[\w.]*flexicubes|name 'FlexiCubes' is not defined", SetupError, NO_SUBMODULE),
    (
        r"No module named 'kaolin|kaolin placeholder",
        SetupError,
        "{label} needs NVIDIA's kaolin, and the one on PyPI is an empty placeholder; install the wheel for your torch "
        "and CUDA by kaolin's own instructions",
    ),
    (
        r"FlashAttention only supports",
        SetupError,
        "This GPU is too old for flash-attn; install xformers in {label}'s environment and set ATTN_BACKEND=xformers",
    ),
    (
        r"has no attribute 'BlockDiagonalMask'",
        SetupError,
        "This xformers is too new for {label}; install xformers 0.0.27.post2, or flash-attn",
    ),
    (
        r"no kernel image is available|sm_\d+ is not compatible",
        SetupError,
        "{label}'s torch or one of its extensions was not built for this GPU; install builds that are, which for the "
        "RTX 50 series means CUDA 12.8 or later",
    ),
    (
        r"(?i)CUDA (error: )?out of memory|OutOfMemoryError|CUBLAS_STATUS_ALLOC_FAILED",
        PlainError,
        "The GPU ran out of memory, of which {label} needs {gigabytes} GB; close what else uses the card, Blender's "
        "rendered view among them, or choose another with the gpu setting",
    ),
    (
        r"^MemoryError|DefaultCPUAllocator",
        PlainError,
        "The computer ran out of memory while {label} was running; close other programs and try again",
    ),
    (
        r"Found no NVIDIA driver|No CUDA GPUs are available|driver on your system is too old|not compiled with CUDA",
        SetupError,
        "{label} cannot use CUDA; it needs an NVIDIA card, a current driver and a CUDA build of torch",
    ),
    (
        r"unexpected keyword argument 'kernel_size'|No module named 'diff_gaussian_rasterization",
        SetupError,
        "Baking needs mip-splatting's variant of diff_gaussian_rasterization; install it with setup.sh --mipgaussian",
    ),
    (
        r"No module named 'nvdiffrast",
        SetupError,
        "{label} needs nvdiffrast for its texture; install it with setup.sh --nvdiffrast",
    ),
    (
        r"Error building extension|ninja: build stopped|Ninja is required",
        SetupError,
        "An extension that compiles on first use, such as nvdiffrast, failed to build; install ninja, and the CUDA "
        "toolkit and C++ compiler that match {label}'s torch",
    ),
    (
        r"module 'utils3d[\w.]*' has no attribute",
        SetupError,
        "This utils3d is not the one that {label} was written for; install the commit that its setup.sh names",
    ),
    (
        r"Expected reduction dim to be specified for input\.numel\(\) == 0",
        PlainError,
        "{label} found no shape in its first stage; try another view or seed",
    ),
    (
        r"No module named '(?P<module>\w+)",
        SetupError,
        "{label}'s Python lacks {module} or a part of it; name the Python that {label}'s setup.sh made, and run that "
        "script again for what is missing",
    ),
    (
        r"^ImportError: .*(undefined symbol|cannot open shared object file|DLL load failed)",
        SetupError,
        "One of {label}'s compiled packages does not fit its torch, CUDA or system; install that one again ({cause})",
    ),
    (
        r"^SafetensorError",
        SetupError,
        "A file of the model {model} is damaged or incomplete; download it again",
    ),
    (r"No space left on device", PlainError, "The disk is full; make room for {label}'s weights and its mesh"),
)
# These count only as the first cause. Whatever keeps one of the models from loading, upstream tries its path again as
# a name on Hugging Face, and so ends on a download error that has nothing to do with it.
_DOWNLOADS = (
    (
        r"GatedRepo|gated repo|40[13] Client Error|Client error '40[134]|404 Client Error|Repository Not Found",
        SetupError,
        "Hugging Face does not have {model} or a model that it uses, or keeps it behind a licence; check the name, or "
        "accept the licence and log in from {label}'s environment ({cause})",
    ),
    (
        r"^(gaierror|Connect\w*Error|ConnectTimeout|URLError|HTTPError|SSL\w*Error|ProxyError|TimeoutError|timeout"
        r"|OfflineModeIsEnabled|LocalEntryNotFoundError|RemoteDisconnected)\b|Network is unreachable",
        SetupError,
        "{label} could not download {model} or its image encoder; run it once with an internet connection ({cause})",
    ),
)


def _causes(error: "BaseException | None") -> list[str]:
    """An exception and those that led to it, the earliest first."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [f"{type(link).__name__}: {' '.join(str(link).split())}" for link in reversed(chain)]


def explain(error: Exception, request: Json) -> PlainError:
    if isinstance(error, PlainError):
        return error
    causes = _causes(error)
    words = {**request["release"], "model": request["model"]}
    for position, cause in enumerate(causes):
        for pattern, kind, sentence in _KNOWN + (_DOWNLOADS if position == 0 else ()):
            if match := re.search(pattern, cause):
                return kind(sentence.format(**words, **match.groupdict(), cause=cause[:300]))
    return PlainError(f"{words['label']} failed with {causes[0][:300]}")
