"""The rig, and the data set that `render` writes, read as another program would read it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from shapes import pose, sphere, write_obj

from ch_eval_addon import render
from ch_eval_addon.settings import Settings
from ch_eval_addon.surface.model import join
from ch_eval_addon.views.cameras import place_rig


def directions(cameras):
    positions = np.array([camera.position for camera in cameras])
    return positions / np.linalg.norm(positions, axis=1, keepdims=True)


def widest_gap(cameras):
    """The largest angle, in degrees, from any direction to its nearest camera."""
    return np.degrees(np.arccos((sphere().vertices @ directions(cameras).T).max(axis=1).min()))


def test_the_default_rig():
    rig = place_rig(np.zeros(3), 1.0, Settings())
    assert (len(rig["train"]), len(rig["test"])) == (100, 25)
    assert {(c.width, c.height, round(c.focal_px, 2)) for c in rig["train"] + rig["test"]} == {(1920, 1080, 2666.67)}
    assert (directions(rig["train"]) @ directions(rig["test"]).T).max() < np.cos(np.radians(10))
    # n caps cannot cover a sphere with a radius below arccos(1 - 2 / n): 23 degrees for 25, and 41 for 8.
    assert widest_gap(rig["test"]) < 2 * 23
    assert widest_gap(rig["train"][:8]) < 2 * 41


@pytest.mark.parametrize("settings", [{}, {"resolution": "300x900"}, {"lens": 12}, {"lens": 300}])
def test_the_object_is_whole_in_every_view_and_fills_it(settings):
    centre = np.array([5.0, -7, 2])
    for camera in place_rig(centre, 3.0, Settings(views=12, test_views=3, **settings))["train"]:
        pixels = camera.project(sphere(3).vertices + centre)[0]
        assert (pixels > 0).all() and (pixels < [camera.width, camera.height]).all()
        assert np.ptp(pixels, axis=0).min() > 0.85 * min(camera.width, camera.height)


def test_radius_and_upper_half():
    rig = place_rig(np.ones(3), 1.0, Settings(radius=7, hemisphere=True))
    offsets = np.array([camera.position - 1 for camera in rig["train"] + rig["test"]])
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(7)
    assert offsets[:, 2].min() > 0


@pytest.mark.parametrize("resolution", ["240x135", "135x241"])
def test_a_known_point_reprojects_through_the_exported_cameras(tmp_path, resolution):
    places = np.array([(11.0, 20.2, 30.5), (9.3, 19.1, 29.6), (10.2, 20.9, 29.2)])
    balls = [sphere(0.09, 2).transformed(pose(shift=place)) for place in places]
    tints = [np.broadcast_to(tint, (len(balls[0].faces), 3, 3)) for tint in np.eye(3, dtype=np.float32)]
    model = write_obj(tmp_path / "balls.obj", join([replace(b, colours=t) for b, t in zip(balls, tints, strict=True)]))
    views = render(model, out=tmp_path / "out", views=6, test_views=2, resolution=resolution)
    for split, count in (("train", 4), ("test", 2)):
        document = json.loads((views / f"transforms_{split}.json").read_text())
        assert len(document["frames"]) == len(list((views / split).iterdir())) == count
        # Instant NGP's unit cube has to hold the object.
        assert np.abs(places * document["scale"] + document["offset"] - 0.5).max() < 0.5 <= document["aabb_scale"] / 2
        for frame in document["frames"]:
            image = np.array(Image.open(views / frame["file_path"])).astype(float)
            height, width, _ = image.shape
            focal = width / 2 / np.tan(document["camera_angle_x"] / 2)
            assert [document[key] for key in ("fl_x", "fl_y", "w", "h")] == pytest.approx([focal, focal, width, height])
            for channel, place in enumerate(places):
                x, y, z, _ = np.linalg.inv(frame["transform_matrix"]) @ [*place, 1]
                weights = image[..., channel] * image[..., 3]
                row, column = ((np.indices((height, width)) + 0.5) * weights).sum(axis=(1, 2)) / weights.sum()
                assert np.hypot(document["cx"] + focal * x / -z - column, document["cy"] - focal * y / -z - row) < 0.5
