"""Each trouble that the default detector claims to cope with, in grey and in colour."""

import cv2
import numpy as np
import pytest

from tests.vision.scenes import SHAPE, ground, overlap, shot, square
from wayfix.vision import MotionDetector, motion

pytestmark = pytest.mark.parametrize("grey", [True, False], ids=["grey", "colour"])
GROUND = ground()


def crossing(index):
    """A square that comes in from the left after five frames."""
    return square(2 * index - 34, 50)


def masks(frames):
    detector = MotionDetector()
    return [detector.apply(frame) for frame in frames]


@pytest.mark.parametrize("noise", [4, 10])
def test_noise_on_plain_ground_is_no_shake(grey, noise):
    detector, plain = MotionDetector(), ground(depth=0)
    for index in range(30):
        detector.apply(shot(plain, index, crossing(index), grey, noise))
        assert detector.shake is None


@pytest.mark.parametrize("noise", [0, 2, 10])
@pytest.mark.parametrize(
    "scene", [GROUND, ground(depth=0), ground(grain=0.3)], ids=["blotchy", "plain", "fine"]
)
def test_finds_a_target_and_nothing_else(grey, noise, scene):
    found = masks(shot(scene, i, crossing(i), grey, noise) for i in range(50))
    assert not any(mask.any() for mask in found[:5])
    assert min(overlap(found[i], crossing(i)) for i in range(20, 50)) > 0.85


@pytest.mark.parametrize("level", [90, 155])
def test_finds_a_plain_grey_target_that_could_pass_for_light(grey, level):
    colour = level * np.array([0.85, 1.0, 1.1])
    found = masks(shot(ground(depth=3), i, crossing(i), grey, colour=colour) for i in range(50))
    assert min(overlap(found[i], crossing(i)) for i in range(20, 50)) > 0.8


@pytest.mark.parametrize("wait", [0, 60])
def test_the_ghost_of_what_was_there_at_first_is_gone_soon(grey, wait):
    targets = [square(10 + 3 * max(i - wait, 0), 50) for i in range(wait + 40)]
    found = masks(shot(GROUND, i, target, grey) for i, target in enumerate(targets))
    assert overlap(found[wait + 30], targets[wait + 30]) > 0.85


def test_a_target_that_stops_stays_and_leaves_no_ghost(grey):
    targets = [crossing(min(i, 40) + max(i - 400, 0)) for i in range(420)]
    found = masks(shot(GROUND, i % 20, target, grey) for i, target in enumerate(targets))
    assert min(overlap(mask, target) for mask, target in zip(found[20:], targets[20:])) > 0.85


def test_what_never_moves_again_joins_the_background(grey, monkeypatch):
    monkeypatch.setattr(motion, "ABSORB_AFTER", 30)
    found = masks(shot(GROUND, i, crossing(min(i, 30)), grey) for i in range(80))
    assert found[40].any()
    assert not found[-1].any()


@pytest.mark.parametrize("softness", [0.1, 3])
@pytest.mark.parametrize("depth", [0.55, 0.75])
def test_a_shadow_is_no_target(grey, softness, depth):
    def scene(index):
        shadow = cv2.GaussianBlur(square(2 * index - 60, 70, 40).astype(float), (0, 0), softness)
        return GROUND * (1 - (1 - depth) * shadow[:, :, None])

    targets = [square(2 * i - 40, 46) for i in range(60)]
    found = masks(shot(scene(i), i, target, grey) for i, target in enumerate(targets))
    assert np.mean([overlap(found[i], targets[i]) for i in range(30, 60)]) > 0.7


@pytest.mark.parametrize(
    "light",
    [
        lambda scene, i: scene * (0.4 if i > 30 else 1),
        lambda scene, i: scene * (1.7 if i > 30 else 1),
        lambda scene, i: scene + 50 * (i > 30),
        lambda scene, i: scene * ((1.3, 1, 0.7) if i > 30 else 1),
        lambda scene, i: scene * (1 - i / 120),
        lambda scene, i: scene * (1 + 0.15 * (-1) ** i),
        lambda scene, i: scene * (np.linspace(0.6, 1.25, SHAPE[1])[:, None] if i > 30 else 1),
    ],
    ids=["off", "on", "glare", "white balance", "dusk", "flicker", "one lamp"],
)
def test_a_change_of_light_is_no_target(grey, light):
    scenes = (np.where(crossing(i)[:, :, None], (20, 25, 70), GROUND) for i in range(60))
    found = masks(shot(light(scene, i), i, None, grey) for i, scene in enumerate(scenes))
    for index in range(25, 60):  # until shade is learned, a target in it has a rim of three pixels
        assert found[index][crossing(index)].mean() > 0.9 * 255
        assert not found[index][~square(2 * index - 38, 46, 32)].any()


def test_swaying_leaves_are_no_target(grey):
    rows, columns = np.indices(SHAPE, np.float32)

    def scene(index):
        sway = (columns > 60) * np.float32(2.5) * np.sin(index / 4 + rows / 15, dtype=np.float32)
        return cv2.remap(GROUND, columns + sway, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    found = masks(shot(scene(i), i, crossing(i - 20), grey, colour=(10, 10, 60)) for i in range(100))
    assert np.mean([overlap(found[i], crossing(i - 20)) for i in range(50, 100)]) > 0.75


@pytest.mark.parametrize(
    "ripple",
    [
        lambda i: 60 * (i // 2 % 2),
        lambda i: np.random.default_rng(i).normal(0, 25, (40, 40, 1)),
        lambda i: 40 * np.sin(i / 1.5 + np.arange(40)[:, None] / 6),
    ],
    ids=["a blinking lamp", "a fountain", "waves"],
)
def test_what_never_stops_flickering_is_learned(grey, ripple):
    def scene(index):
        water = ground(depth=3)
        water[:40, 100:140] += ripple(index)
        return water

    found = masks(shot(scene(i), i, crossing(i - 60), grey) for i in range(110))
    assert min(overlap(found[i], crossing(i - 60)) for i in range(90, 110)) > 0.85


def test_a_shaking_camera_is_followed(grey):
    rng, detector = np.random.default_rng(0), MotionDetector()
    wide = ground(shape=(160, 200))
    for index in range(50):
        shake = cv2.getRotationMatrix2D((80, 60), rng.uniform(-0.5, 0.5) * (index > 0), 1)
        shake[:, 2] += rng.uniform(-5, 5, 2) * (index > 0)
        crop = shake @ [[1, 0, -20], [0, 1, -20], [0, 0, 1]]
        mask = detector.apply(shot(cv2.warpAffine(wide, crop, SHAPE[::-1]), index, crossing(index), grey))
        if index > 20:
            assert overlap(mask, crossing(index)) > 0.75
            assert (detector.shake - shake) @ (80, 60, 1) == pytest.approx([0, 0], abs=0.3)


def test_a_large_target_is_not_taken_for_shake(grey):
    detector, pattern = MotionDetector(), ground(seed=1, shape=(120, 400)) / 2
    for index in range(40):
        target = square(10 + 2 * index, 25, 70)
        scene = np.where(target[:, :, None], pattern[:, 100 - 2 * index : 260 - 2 * index], GROUND)
        detector.apply(shot(scene, index, None, grey))
        assert detector.shake is None


@pytest.mark.parametrize("before", [ground(seed=1), GROUND * 0], ids=["another view", "a lens cap"])
def test_a_new_scene_is_learned(grey, before):
    found = masks(shot(GROUND if i > 10 else before, i, crossing(i - 50), grey) for i in range(90))
    assert overlap(found[-1], crossing(39)) > 0.85


@pytest.mark.parametrize("shape", [(481, 641), (1080, 1920)])
def test_a_large_frame_keeps_a_small_target(grey, shape):
    empty, detector = shot(np.full((*shape, 3), 130.0), 0, None, grey), MotionDetector()
    detector.apply(empty)
    frame = empty.copy()
    frame[201:209, 301:309] = 20
    rows, columns = np.nonzero(mask := detector.apply(frame))
    assert mask.shape == shape
    assert (columns.mean(), rows.mean()) == pytest.approx((304.5, 204.5), abs=0.5)
