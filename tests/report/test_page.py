"""The report, as a browser shows and prints it."""

import re
import shutil

import numpy as np
import pytest
from distortions import warped
from playwright.sync_api import sync_playwright

import ch_eval_addon
from ch_eval_addon.sample import vase
from ch_eval_addon.store import file_hash
from ch_eval_addon.surface.formats.glb_writer import glb_bytes

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
HOSTILE = "<script>alert(1)</script> & {{ 7 * 7 }}"
A4_TEXT_WIDTH = 718  # CSS pixels between margins of 1 cm
SMALLEST_TEXT = """() => Math.min(...[...document.body.querySelectorAll("*")]
    .filter(e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()))
    .map(e => parseFloat(getComputedStyle(e).fontSize)))"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, scan = tmp_path_factory.mktemp("report"), vase(relief=True, rows=40, columns=48)
    files = [folder / f"{name}.glb" for name in ("scan", "<script>", "a_model_with_a_long_name_" * 3)]
    for index, file in enumerate(files):
        file.write_bytes(glb_bytes(warped(scan, 0.004 * index, np.random.default_rng(index)) if index else scan))
    return ch_eval_addon.compare(
        *files, out=folder / "out", views=8, test_views=3, resolution="96x96", points=2000, align="none",
        title=HOSTILE, operator="Conservation lab", crs="EPSG:25832", accuracy="0.2mm", tolerance="2mm",
        input_views="train_000",
    )  # fmt: skip


@pytest.fixture(scope="module")
def opened(results):
    """The page, and all that the browser was asked to fetch, log or pop up."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet).new_page(offline=True), []
        page.on("request", lambda request: events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, events.append)
        page.goto((results.folder / "report.html").as_uri())
        yield page, events


def test_it_fetches_nothing_logs_nothing_and_every_picture_shows(opened):
    page, events = opened
    assert events == [page.url]
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 2 * (3 * 6 + 3 * 3) and min(widths) > 0  # three maps from six sides, and three view triples


def test_names_stay_text(opened):
    page, _ = opened
    assert page.locator("script").count() == 0
    assert page.inner_text("h1") == HOSTILE
    assert "<script>.glb" in page.inner_text("body")


def test_the_verdict_comes_first_and_the_paradata_last(opened, results):
    text = opened[0].inner_text("body")
    marks = (
        "Fail:",
        "F-score",
        "Invented",
        "Missing",
        "Evidence",
        "Best view",
        "Worst view",
        "View by view",
        "Paradata",
    )
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)
    paradata = text[places[-1] :]
    for fact in ("Conservation lab", "EPSG:25832", "0.2 mm", file_hash(results.folder.parent / "scan.glb"), "Harmonic"):
        assert fact in paradata
    assert "trellis" not in text


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", A4_TEXT_WIDTH)])
def test_it_is_legible_on_a_phone_and_on_paper(opened, media, width):
    page, _ = opened
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(SMALLEST_TEXT) >= 12
    if media == "print":
        assert 2 <= len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) <= 20
