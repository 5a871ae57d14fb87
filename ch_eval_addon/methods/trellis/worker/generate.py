"""From the views to the mesh, in the same steps for TRELLIS and TRELLIS.2."""

from . import first, images, runtime, second
from .job import Job, Json, PlainError
from .meshes import save_baked, save_raw


def generate(job: Job) -> Json:
    request, output = job.request, job.folder / "output"
    release = first if job.package == "trellis" else second
    usable = images.usable(job)
    paths = list(usable)[: release.views_read(job, len(usable))]
    images.warn_if_cut(job, [path.stem for path in paths if usable[path]])

    job.progress(f"Loading {job.label}; a first run downloads its weights")
    card = runtime.card(job)
    pipeline = runtime.pipeline_class(job).from_pretrained(request["model"])
    pipeline.cuda()
    # One at a time, since the crops are a tenth the size of the views.
    crops = []
    for done, path in enumerate(paths):
        job.progress(f"{job.label}: cropping the views", done / len(paths))
        crops.append(pipeline.preprocess_image(images.read(path)))
    made = release.run(job, pipeline, crops)
    if not len(made.faces):
        raise PlainError(f"{job.label} made an empty mesh; try another view or seed")

    def result(mesh: str, kind: str) -> Json:
        details = {"scored_mesh": kind, "mode": request["mode"], "seed": request["seed"], **made.details}
        details |= {**request["source"], "gpu": card, **runtime.versions()}
        return {"mesh": mesh, "views": [path.stem for path in paths], "details": details, "warnings": job.warnings}

    save_raw(output / "raw.ply", made)
    raw = result("raw.ply", "raw")
    if not request["bake"]:
        return raw
    job.send(fallback={**raw, "unless": "The raw mesh was scored, because baking failed"})
    job.progress(f"{job.label}: simplifying the mesh and baking its texture")
    save_baked(output / "baked.glb", made, request["seed"])
    return result("baked.glb", "baked")
