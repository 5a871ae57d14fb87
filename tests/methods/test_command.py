import json
import sys

import pytest
import trimesh
from methods.tools import SMALL, generated

from ch_eval_addon import run
from ch_eval_addon.errors import EvaluationError, InputError
from ch_eval_addon.jobs import PACKAGE
from ch_eval_addon.methods.command.template import fill, parse

SAVE = "Path(sys.argv[1]).write_text('v 0 0 0\\nv 1 0 0\\nv 0 1 0\\nf 1 2 3\\n')"


def script(folder, body, *arguments):
    (folder / "my script.py").write_text(f"import json, os, sys\nfrom pathlib import Path\n{body}\n")
    command = [sys.executable, folder / "my script.py", *(arguments or ["{output}", "{images}"])]
    return {"method": "command", "mesh_format": "obj", "command": command}


def test_text_stays_text():
    arguments = parse(r"""sh "a b" C:\tools\x $HOME ';' '{"a": 1}' {{seed}} #{seed} {images} --to={output}""")
    filled = fill(arguments, ["1 {seed}.png", "2.png"], {"seed": "7", "output": "{seed}.glb"})
    assert filled[1:] == [
        *("a b", r"C:\tools\x", "$HOME", ";", '{"a": 1}', "{seed}", "#7"),
        *("1 {seed}.png", "2.png", "--to={seed}.glb"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": " "}, "needs a command"),
        ({"command": "sh {images}"}, "needs {output}"),
        ({"command": "sh {imgs} {output}"}, "has {imgs}, which is none of"),
        ({"command": "sh --in={images} {output}"}, "must stand alone"),
        ({"command": "sh 'SECRET {output}"}, "not closed"),
        ({"command": '["sh", "SECRET", "{output}"'}, "like a JSON list"),
        ({"command": '["sh", 3, "{output}"]'}, "must be text"),
        ({"command": "no-such-program {output}"}, "no-such-program, was not found"),
        ({"command": "sh {image} {output}", "mode": "multi"}, "takes one {image}"),
    ],
)
def test_a_wrong_command_is_refused_before_anything_is_written(box, tmp_path, settings, message):
    with pytest.raises(InputError) as caught:
        generated(box, tmp_path / "out", method="command", **settings)
    assert message in str(caught.value) and "SECRET" not in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_it_gets_its_training_views_and_nothing_else_and_no_secret_is_written(box, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "SECRET")
    body = f"""{SAVE}
cameras = Path(sys.argv[2])
files = sorted(path.relative_to(cameras.parent).as_posix() for path in cameras.parent.rglob("*") if path.is_file())
frames = [frame["file_path"] for frame in json.loads(cameras.read_text())["frames"]]
print(json.dumps([files, frames, sys.argv[3], [Path(image).name for image in sys.argv[5:]]]))"""
    settings = script(tmp_path, body, "{output}", "{cameras}", "{seed}", "--token=SECRET", "{images}")
    out = tmp_path / "out"
    choices = {"mode": "both", "view": "4", "images": 2, "seed": 9, "generator": "Mine", "align": "none"}
    results = run(box, out=out, **SMALL, **settings, **choices)
    for candidate, names in zip(
        results.candidates, (["train_004.png"], ["train_000.png", "train_001.png"]), strict=True
    ):
        files, frames, seed, images = json.loads((out / "logs" / f"{candidate.name}.log").read_text())
        views = [f"train/{name}" for name in names]
        assert files == ["events.jsonl", "output/mesh.obj", "request.json", *views, "transforms_train.json"]
        assert (frames, seed, images) == (views, "9", names)
        assert candidate.generated and [f"{name}.png" for name in candidate.generation["views"]] == names
    assert [candidate.name for candidate in results.candidates] == ["Mine-single", "Mine-multi"]
    assert not [path for path in out.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]


def test_a_program_may_name_its_own_file_and_reruns_when_it_is_edited(box, tmp_path):
    def ran(body):
        heard = []
        settings = script(tmp_path, body, "{output_dir}", "{image_dir}")
        (mesh,) = generated(box, tmp_path / "out", lambda step, _: heard.append(step), **settings)
        assert mesh.name == "own.obj" and mesh.with_name("generation.json").exists()
        return any(step.startswith("Running") for step in heard)

    body = f"sys.argv[1] += '/0'; os.mkdir(sys.argv[1]); sys.argv[1] += '/own.obj'; {SAVE}"
    assert [ran(body), ran(body), ran(body.replace("v 1", "v 2"))] == [True, False, True]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("sys.exit('The server is busy')", "ended with code 1 and no result: The server is busy"),
        (f"{SAVE}; sys.exit(3)", "ended with code 3"),
        ("Path(sys.argv[1]).with_suffix('.ply').touch()", r"saved no \.obj files .* \(it left mesh\.ply\)"),
        ("Path(sys.argv[1]).touch()", "The mesh from command-multi: the file is empty"),
        ("Path(sys.argv[1]).write_text('v 0 0 0')", "The mesh from command-multi: the mesh is empty"),
    ],
)
def test_no_mesh_is_a_failed_job(box, tmp_path, body, message):
    with pytest.raises(EvaluationError, match=f"{message}.*; see .*command-multi.log") as caught:
        generated(box, tmp_path / "out", **script(tmp_path, body))
    assert caught.value.exit_code == 1 and not (tmp_path / "out" / "candidates").exists()


def test_the_example_makes_a_ball_of_a_balls_picture(tmp_path):
    trimesh.creation.icosphere(3).export(tmp_path / "ball.ply")
    command = [sys.executable, PACKAGE.parent / "examples" / "inflate.py", "{image}", "{output}"]
    (path,) = generated(tmp_path / "ball.ply", tmp_path / "out", method="command", command=command)
    mesh = trimesh.load(path, force="mesh")
    assert path.parts[-3:] == ("command-single", "generated", "mesh.glb")
    assert mesh.volume / mesh.extents.prod() == pytest.approx(3.1416 / 6, rel=0.05)
