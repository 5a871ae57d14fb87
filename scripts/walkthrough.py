"""Click through a whole evaluation in a real Blender window, and save a screenshot of each state.

It needs Linux with xdotool and ImageMagick, and runs in a profile of its own, so that it starts as a new user does:

    python3 scripts/build_zip.py
    BLENDER_USER_RESOURCES=PROFILE xvfb-run -a -s "-screen 0 1600x1100x24" \\
        blender --window-geometry 0 0 1600 1100 --python scripts/walkthrough.py -- ZIP SCAN FOLDER

It presses Set up unless the profile has an engine. The exit code is 0 if every step worked and the window never
stood still for longer than `LONGEST_PAUSE`.
"""

import importlib
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import bpy

ADDON = "bl_ext.user_default.ch_eval"
LONGEST_PAUSE = 3.0  # seconds; a software display driver alone takes a good part of that for each frame
Steps = Generator[float, None, None]  # Each yield gives Blender that many seconds.
context: Any = bpy.context
ops: Any = bpy.ops
archive, scan, folder = (Path(argument).absolute() for argument in sys.argv[sys.argv.index("--") + 1 :])
pauses: list[tuple[float, str]] = []


def session() -> Any:
    return importlib.import_module(f"{ADDON}.ch_eval_addon.blender.session").current


def place(area_type: str = "VIEW_3D", region_type: str = "UI") -> dict[str, Any]:
    window = context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == area_type)
    return {"window": window, "area": area, "region": next(each for each in area.regions if each.type == region_type)}


def xdotool(*arguments: object) -> None:
    subprocess.run(["xdotool", *map(str, arguments)], check=True)


def point(x: int, y: int) -> Steps:
    xdotool("mousemove", x - 1, place()["window"].height - y, "mousemove", x, place()["window"].height - y)
    yield 0.04
    yield 0.04


def under_pointer() -> str:
    """Blender does not say where its buttons are, but it copies the command or property of the one pointed at."""
    with context.temp_override(**place()):
        for copy in (ops.ui.copy_python_command_button, ops.ui.copy_data_path_button):
            if copy.poll():
                copy()
                return str(context.window_manager.clipboard)
    return ""


def find(name: str, across: float) -> Steps:
    region = place()["region"]
    x = region.x + round(across * (region.width - 24))
    for turn in range(4):
        for y in range(region.y + region.height - 30, region.y, -16):
            yield from point(x, y)
            if name in under_pointer():
                return
        xdotool("click", "--repeat", 12, "--delay", 20, 5 if turn == 0 else 4)
        yield 1.0
    raise AssertionError(f"{name} is not in the panel")


def click(name: str, across: float = 0.5) -> Steps:
    yield from find(name, across)
    xdotool("click", 1)
    yield 0.7


def capture(name: str) -> None:
    subprocess.run(
        ["import", "-window", "root", folder / f"{len(list(folder.glob('*.png'))):02}-{name}.png"], check=True
    )


def shot(name: str) -> Steps:
    yield 0.5
    yield from point(200, 20)
    yield 1.0
    capture(name)
    print(f"Walkthrough: {name}. {session().message}", flush=True)


def until(done: Callable[[], object]) -> Steps:
    while not done():
        before, step = time.monotonic(), session().job.step if session().job else ""
        yield 0.05
        pauses.append((time.monotonic() - before, step))


def finished() -> Steps:
    yield from until(lambda: session().job is None)
    assert not session().failed, session().message


def well_into(step: str) -> Steps:
    yield from until(lambda: (job := session().job) is None or (step in job.step and job.share > 0.15))
    assert session().job, f"The job ended before {step}: {session().message}"


def choose_file(path: Path) -> Steps:
    yield 2.0
    browser = context.window_manager.windows[0].screen.areas[0]
    browser.spaces.active.params.directory, browser.spaces.active.params.filename = bytes(path.parent), path.name
    yield 1.0
    xdotool("mousemove", 800, 600, "key", "Return")
    yield 2.0


def go_online() -> None:
    """For Set up alone. Blender's catalogues are switched off, though 5.2 still asks for its list of assets."""
    preferences = context.preferences
    for repository in preferences.extensions.repos:
        repository.enabled = not repository.use_remote_url
    if hasattr(preferences, "asset_libraries"):
        preferences.asset_libraries.use_online_essentials = False
    preferences.system.use_online_access = True


def install() -> Steps:
    context.preferences.view.filebrowser_display_type, context.preferences.view.show_tooltips = "SCREEN", False
    ops.extensions.package_install_files(filepath=str(archive), repo="user_default", enable_on_install=True)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    place()["area"].spaces.active.show_region_ui = True
    xdotool("mousemove", 300, 200, "click", 1)  # Closes the splash screen.
    yield 3.0
    place()["region"].active_panel_category = "CH Eval"
    yield from shot("installed")
    if not importlib.import_module(f"{ADDON}.panels.preferences").has_engine():
        assert not ops.ch_eval.setup.poll()
        go_online()
        yield from click("ch_eval.setup")
        yield from until(lambda: session().job is None or "Downloading" in session().job.step)
        yield from click("ch_eval.cancel", 0.92)
        assert session().job is None
        yield from shot("set-up-cancelled")
        yield from click("ch_eval.setup")
        yield 15.0
        yield from shot("setting-up")
        yield from finished()
        context.preferences.system.use_online_access = False
        yield from shot("set-up")


def evaluate() -> Steps:
    state = context.scene.ch_eval
    state.out, state.tolerance, state.title = str(folder / "results"), "1%", scan.stem
    yield from click("ch_eval.import_reference", 0.92)
    yield from choose_file(scan)
    yield from finished()
    yield from shot("reference")
    yield from click("ch_eval.place_cameras", 0.75)
    with context.temp_override(**place(region_type="WINDOW")):
        ops.view3d.view_all()
    yield from shot("cameras")
    yield from click("ch_eval.run_all")
    yield from finished() if os.environ.get("TRELLIS_ROOT") else until(lambda: session().job is None)
    yield from shot("trellis")

    state.method = "hull"
    yield from click("ch_eval.render_views", 0.75)
    yield from well_into("Rendering")
    yield from shot("rendering")
    yield from finished()
    yield from click("ch_eval.generate")
    yield from finished()
    yield from click("ch_eval.evaluate")
    yield from well_into("Scoring")
    yield from click("ch_eval.cancel", 0.92)
    assert session().job is None
    yield from shot("cancelled")

    yield from click("ch_eval.run_all")
    yield from well_into("Scoring")
    with context.temp_override(**place()):  # None of these may cost the job.
        ops.ed.undo_push()
        ops.ed.undo()
        ops.wm.save_as_mainfile(filepath=str(folder / "walkthrough.blend"))
        ops.wm.revert_mainfile()
    yield 3.0
    place()["region"].active_panel_category = "CH Eval"
    yield from shot("scoring")
    yield from finished()
    assert "signed_distance" in context.scene.objects["hull heatmap"].data.attributes
    yield from shot("invented")


def explore() -> Steps:
    state = context.scene.ch_eval
    yield from find("ch_eval.open_report", 0.3)
    # A Ctrl-click on the title of a closed panel closes all the others.
    for words in ("mousemove_relative -- 0 -26", "click 1", "keydown ctrl", "click 1"):
        xdotool(*words.split())
        yield 1.0
    xdotool("keyup", "ctrl")
    yield from shot("results")
    yield from click("ch_eval.bands", 0.2)
    assert state.bands
    yield from shot("bands")
    xdotool("mousemove", 400, 500, "key", "ctrl+z")
    yield 2.0
    state = context.scene.ch_eval
    assert not state.bands
    limit = state.limit
    yield from find("ch_eval.slider", 0.5)
    for action in (("mousedown", 1), *[("mousemove_relative", "--", -8, 0)] * 4, ("mouseup", 1)):
        xdotool(*action)
        yield 0.5
    assert state.limit < limit
    yield from shot("narrower")
    state.limit = limit
    for name in ("missing", "evidence", "texture", "invented"):
        state.map = name
        yield from shot(name)
    with context.temp_override(**place()):
        ops.ch_eval.export_map(filepath=str(folder / "figure.pdf"))
    yield from finished()


def leave() -> Steps:
    """Neither another file nor disabling the add-on leaves a job running."""
    context.scene.ch_eval.seed += 1
    for end in (lambda: ops.wm.read_homefile(), lambda: ops.preferences.addon_disable(module=ADDON)):
        with context.temp_override(**place()):
            ops.ch_eval.run_all(reference=str(scan), method="hull", out=str(folder / "abandoned"))
        yield from well_into("Rendering")
        marker = str(session().job.folder)
        with context.temp_override(**place()):
            end()
        yield 1.0
        assert subprocess.run(["pgrep", "-f", marker], check=False).returncode == 1


def walk() -> Steps:
    folder.mkdir(parents=True)
    for part in (install, evaluate, explore, leave):
        yield from part()
    longest, step = max(pauses)
    print(f"Walkthrough: the longest pause was {longest:.2f} s, at: {step}")
    assert longest < LONGEST_PAUSE


def advance(steps: Steps = walk()) -> float:  # noqa: B008
    try:
        return next(steps)
    except StopIteration:
        code = 0
    except Exception:
        traceback.print_exc()
        capture("failure")
        code = 1
    sys.stdout.flush()
    os._exit(code)


bpy.app.timers.register(advance, first_interval=2.0, persistent=True)
