"""The parts of a frame that the scene look renders."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from shapes import bust, pose, sphere, square

from ch_eval_addon.views.cameras import Camera, look_at
from ch_eval_addon.views.strips import strips_of
from ch_eval_addon.views.unlit import depth_map


def times_rendered(surface, camera, samples):
    times = np.zeros((camera.height, camera.width), int)
    for left, top, right, bottom in strips_of(surface, camera, samples):
        assert 0 <= left < right <= camera.width and 0 <= top < bottom <= camera.height
        times[top:bottom, left:right] += 1
    return times


@given(st.integers(0, 2**32 - 1))
def test_each_pixel_on_or_beside_the_model_is_rendered_once(seed):
    random, surface = np.random.default_rng(seed), bust(2)
    place = look_at(random.normal(0, 2, 3), random.normal(0, 0.7, 3))  # also inside it, and looking past it
    width, height = random.integers(16, 150, 2).tolist()
    wider = np.isfinite(depth_map(surface, Camera("", place, 90.0, width + 4, height + 4)))
    reached = cv2.dilate(wider.view(np.uint8), np.ones((5, 5), np.uint8))[2:-2, 2:-2]
    times = times_rendered(surface, Camera("", place, 90.0, width, height), 10 ** random.integers(6))
    assert (reached <= times).all() and times.max() <= 1


def test_the_corners_round_a_ball_are_left_out_where_that_pays():
    camera, radius = Camera("", pose(shift=(0, 0, 100)), 50_000.0, 1920, 1080), 500
    assert np.pi * radius**2 < times_rendered(sphere(1, 5), camera, 1000).sum() < 1.05 * np.pi * radius**2
    assert len(strips_of(sphere(0.1), camera, 1)) == 1


def test_a_model_behind_the_camera_needs_no_render():
    assert strips_of(square(5), Camera("", np.eye(4), 100.0, 64, 64), 32) == []
