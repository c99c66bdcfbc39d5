"""Markerless hand-eye calibration: move the hand in view, outline it in the pictures, and fit the model."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.arrays import Array
from wayfix.servo.calibration import CalibrationError, HandEyeCalibration
from wayfix.servo.drive import AbortError, Drive
from wayfix.servo.outline_fit import JointHistory, OutlineFit
from wayfix.servo.robot import Frame, Reading, Robot, RobotError
from wayfix.servo.silhouette import Silhouette
from wayfix.servo.station import Station
from wayfix.vision import Camera
from wayfix.vision.regions import outlines_of

TOUR_TIME = 9.0
"""The most seconds from the ready posture until the hand is back there."""
SPEED_SHARE, FASTEST = 0.8, 1.5
"""A joint moves at this share of its top speed, and at most so many rad/s, so that pictures are sharp."""
FRAME_INTERVAL, FEWEST_FRAMES = 0.2, 12
WAYPOINTS, CANDIDATES = 16, 600
HEIGHTS = (1.3, 3.0)
"""The waypoints' heights above a target's centre, in target sizes: the fingers clear what lies there."""
NEAR_READY = 0.25
"""Metres across the table from the ready hand within which they lie, so that there is time for several."""
BORDER = 0.15
"""The share of the picture, at each edge, that they keep out of, since the camera may point elsewhere."""
SHRINK = 4
"""Silhouettes are compared at this many times fewer pixels across."""
CLEARANCE = 3
"""Of those pixels: how far the arm must once have been from a place, for its background to be known."""
NOISE_MULTIPLE, LEAST_CONTRAST = 6.0, 8.0
"""The arm differs from the background by so many times the median difference, and so many grey levels."""
OUTLINE_POINTS = 80
"""Taken from each picture."""


def calibrate(robot: Robot, station: Station) -> HandEyeCalibration:
    """Move the open hand over the table for some seconds, and solve for the camera and the arm.

    The robot's `camera` must be right to within about 15 degrees and 5 cm. The arm is left stopped, at its
    ready posture. Raises CalibrationError if the arm cannot be moved, or is not found in the pictures.
    """
    postures = _waypoints(station, robot.camera)
    try:
        with Drive(robot, station) as drive:
            readings, frames = _record(robot, drive, station, postures)
    except (AbortError, RobotError) as reason:
        raise CalibrationError(str(reason)) from None
    if len(frames) < FEWEST_FRAMES:
        raise CalibrationError(
            f"the camera gave {len(frames)} pictures while the hand moved, which is too few"
        )
    history, times = JointHistory(readings), np.array([frame.time for frame in frames])
    images = [cv2.blur(frame.image, (3, 3)).reshape(*frame.image.shape[:2], -1) for frame in frames]
    seen = history.at(times)[0]
    camera = _aligned(robot.camera, *_foregrounds(station, robot.camera, seen, images)[:2])
    masks, _, known = _foregrounds(station, camera, seen, images)
    outlines = [_outline(mask, known) for mask in masks]
    return OutlineFit(station, robot.camera, history, times, outlines).solve(camera.pose)


def _waypoints(station: Station, camera: Camera) -> list[Array]:
    """Postures that spread the fingers over the reach and the picture, at many heights and yaws."""
    rng, tool = np.random.default_rng(0), station.tool
    ready = tool.at(station.ready)
    pixels = rng.uniform(BORDER, 1 - BORDER, (CANDIDATES, 2)) * camera.size
    heights = station.target_height + station.target_size * rng.uniform(*HEIGHTS, CANDIDATES)
    postures, points = [station.ready], [ready.position]
    for pixel, height in zip(pixels, heights):
        x, y = camera.on_plane(pixel, height)[0]
        point, near = np.array([x, y, height]), math.dist((x, y), ready.position[:2]) < NEAR_READY
        if not (near and station.room(np.array([x, y, station.target_height])) > 0):
            continue
        if math.dist(point, points[-1]) < station.target_size:
            continue
        q, state = tool.solve(point, station.ready, ready.yaw + rng.uniform(-0.7, 0.7))
        if math.dist(state.position, point) < station.target_size / 2:
            postures.append(q)
            points.append(point)
        if len(postures) > WAYPOINTS:
            break
    if len(postures) < WAYPOINTS / 4:
        raise CalibrationError("the camera, as the robot places it, sees too little of the hand's reach")
    return postures[1:]


def _tour(station: Station, drive: Drive, waypoints: Sequence[Array], speeds: Array) -> list[Array]:
    """From the ready posture and back, by waypoints that take neither too long nor the hand too low."""
    postures, left = [station.ready], TOUR_TIME
    for waypoint in waypoints:
        legs = (postures[-1], waypoint), (waypoint, station.ready)
        out, back = (drive.duration(*leg, speeds) for leg in legs)
        lowest = min(station.tool.at(q).position[2] for leg in legs for q in np.linspace(*leg, 6))
        if out + back < left and lowest > station.target_height + station.target_size:
            postures.append(waypoint)
            left -= out
    return [*postures, station.ready]


def _record(
    robot: Robot, drive: Drive, station: Station, postures: Sequence[Array]
) -> tuple[list[Reading], list[Frame]]:
    readings, speeds = [drive.go_to_ready()], np.minimum(SPEED_SHARE * station.speeds, FASTEST)
    legs = pairwise(_tour(station, drive, postures, speeds))
    frames: list[Frame] = []
    due = readings[0].time + FRAME_INTERVAL
    for reading in chain.from_iterable(drive.move(*leg, speeds) for leg in legs):
        readings.append(reading)
        if reading.time >= due and (frame := robot.frame()) is not None and frame.time > readings[0].time:
            frames.append(Frame(frame.time, frame.image.copy()))
            due = reading.time + FRAME_INTERVAL
    return readings, frames


def _foregrounds(
    station: Station, camera: Camera, postures: Array, images: Sequence[Array]
) -> tuple[list[Array], list[Array], Array]:
    """Each picture's foreground, the model's small silhouette, and where the background is known.

    A pixel's background comes from the picture in which the model has the arm farthest from it.
    """
    (width, height), small = camera.size, (camera.size[0] // SHRINK, camera.size[1] // SHRINK)
    silhouette = Silhouette(station, camera.resized(small), margin=0.0)
    models = [silhouette.draw(q, np.zeros(3)) for q in postures]
    distances = np.minimum([cv2.distanceTransform(~model, cv2.DIST_L2, 3) for model in models], width)
    clearest, known = (
        cv2.resize(each.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
        for each in (distances.argmax(axis=0), distances.max(axis=0) > CLEARANCE)
    )
    background = np.array(images)[clearest, np.arange(height)[:, None], np.arange(width)]
    masks = []
    for image, distance in zip(images, distances):
        rows, columns = SHRINK * np.argwhere(distance >= min(CLEARANCE, distance.max()))[::7].T
        now, then = image[rows, columns].astype(float), background[rows, columns].astype(float)
        exposure = np.median((then + 1) / (now + 1))
        threshold = max(NOISE_MULTIPLE * np.median(np.abs(exposure * now - then)), LEAST_CONTRAST)
        difference = cv2.absdiff(cv2.convertScaleAbs(image, alpha=exposure), background)
        mask = ~cv2.inRange(difference, (0,) * image.shape[2], (threshold,) * image.shape[2])
        masks.append(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))
    return masks, models, known > 0


def _aligned(camera: Camera, masks: Sequence[Array], models: Sequence[Array]) -> Camera:
    """The camera, panned and tilted so that the model's silhouettes overlap the foregrounds best."""
    height, width = models[0].shape
    seen = np.array(
        [cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA) for mask in masks], float
    )
    padded = 2 * height, 2 * width
    spectra = [np.fft.rfft2(each - each.mean(axis=0), padded) for each in (seen, np.array(models, float))]
    correlation = np.fft.fftshift(np.fft.irfft2(np.sum(spectra[0] * spectra[1].conj(), axis=0), padded))
    down, right = SHRINK * (np.array(np.unravel_index(correlation.argmax(), padded)) - (height, width))
    turn = np.arctan([down / camera.matrix[1, 1], -right / camera.matrix[0, 0], 0.0])
    pose = camera.pose.copy()
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(turn).as_matrix()
    return camera.at(pose)


def _outline(mask: Array, known: Array) -> Array:
    """Pixels (k, 2), evenly spread along the foreground's outer edges, where the background is known."""
    points = np.concatenate([np.zeros((0, 1, 2), int), *outlines_of(mask)])[:, 0]
    inner = ((points > 1) & (points < np.array(mask.shape[::-1]) - 2)).all(axis=1)
    points = points[inner & known[points[:, 1], points[:, 0]]]
    return points[:: max(1, round(len(points) / OUTLINE_POINTS))]
