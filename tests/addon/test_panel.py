"""Drawing the panel without a window, on a layout that checks each call against Blender's own declarations."""

import sys
from types import MethodType, SimpleNamespace

import bpy
from scenes import copy_of, monkey

ops = bpy.ops.ch_eval
ADDON = "bl_ext.user_default.ch_eval"


class Layout:
    def __init__(self, drawn):
        self.drawn = drawn

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **options):
            assert options.keys() <= set(parameters.keys())
            assert (
                options.get("icon", "NONE")
                in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
            )
            if name == "prop":
                facts = arguments[0].bl_rna.properties[arguments[1]]
                assert facts.description or all(item.description for item in facts.enum_items), "It has no tooltip"
            if name == "operator":
                assert getattr(ops, arguments[0].removeprefix("ch_eval.")).get_rna_type().description
            self.drawn.append((name, arguments[-1] if arguments else options.get("text")))
            return (Layout(self.drawn), Layout(self.drawn)) if name == "panel" else Layout(self.drawn)

        return call


def draw():
    """The operators in the panel, and its text."""
    sys.modules[f"{ADDON}.panels.preferences"]._has_engine.cache_clear()
    drawn = []
    for panel in sys.modules[f"{ADDON}.panels"]._CLASSES:
        if issubclass(panel, bpy.types.Panel) and (not hasattr(panel, "poll") or panel.poll(bpy.context)):
            stand_in = SimpleNamespace(layout=Layout(drawn))
            methods = {
                name: MethodType(f, stand_in) for name, f in vars(panel).items() if "draw" in name and callable(f)
            }
            vars(stand_in).update(methods)
            for name in sorted(methods.keys() & {"draw", "draw_header_preset"}):
                methods[name](bpy.context)
    buttons = [what.removeprefix("ch_eval.") for kind, what in drawn if kind == "operator"]
    return buttons, " ".join(what for kind, what in drawn if kind == "label")


def test_with_no_engine_there_is_one_button_and_it_says_what_it_will_download(state, monkeypatch):
    monkeypatch.delenv("CH_EVAL_PYTHON")
    buttons, text = draw()
    assert buttons == ["setup"]
    assert all(word in text for word in ("PyPI", "GB", "Hugging Face", "online access"))


def test_the_steps_come_in_order_for_every_method_and_the_scores_follow(state, addon):
    steps = ["run_all", "import_reference", "inspect", "place_cameras", "render_views", "generate", "evaluate"]
    for state.method in addon("methods").METHODS:
        assert draw()[0][:7] == steps
    state.reference, state.metrics, state.look = monkey(), "geometry", "scene"
    for obj in (copy_of(state.reference, "First"), copy_of(state.reference, "Second")):
        obj.select_set(True)
    ops.add_candidates()
    ops.evaluate()
    for state.map in ("invented", "missing", "evidence", "texture"):
        buttons, text = draw()
        assert "open_report" in buttons
        assert "First Second" in text and "F-score 1.0000 1.0000" in text
