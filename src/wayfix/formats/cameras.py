"""Camera calibrations: ROS's YAML, OpenCV's YAML, XML and JSON, and a bag's CameraInfo."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError, errors_in, needs_extra
from wayfix.formats.bags.recording import Recording, is_bag
from wayfix.formats.video.bags import INFO, infos_beside
from wayfix.formats.yaml_files import MAX_BYTES, number, read_yaml, write_yaml
from wayfix.vision import Camera

with needs_extra("vision"):
    import cv2

MATRIX = re.compile(r"cameramatrix|intrinsics?(matrix)?|k|m|mtx")
DISTORTION = re.compile(r"dist(ortion)?(coef+(icient)?s?)?|d")
PROJECTION = re.compile(r"projectionmatrix|p")
WIDTH, HEIGHT = re.compile(r"(image)?width"), re.compile(r"(image)?height")
SIZE = re.compile(r"imagesize|(camera)?resolution")
FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "": False, "equidistant": True, "fisheye": True}
YES = ("1", "1.0", "true")
"""OpenCV 5 writes a flag as `true` or `false`, which OpenCV 4 reads as text."""
OFF_CENTRE = 0.1
"""Of the picture: with no size in the file, a principal point further from the middle means another size."""


def read_camera(path: Path | str, size: tuple[int, int] | None = None, topic: str = "") -> Camera:
    """The calibration, as it was saved. `size` stands in where the file does not give the picture's.

    `topic` names the bag's images that it is for. Where that says `rect`, the lens is already corrected.
    """
    path = Path(path)
    found = _from_bag(path, topic) if is_bag(path) else _from_file(path)
    values = {re.sub(r"[\W_]", "", str(key).lower()): value for key, value in found.items()}
    with errors_in(path):
        return _camera(values, size, rectified="_rect" in topic)


def write_camera(path: Path, camera: Camera) -> None:
    """Write the calibration as ROS's camera_calibration does. The pose is no part of that."""
    lens = camera.distortion if camera.distortion.size else np.zeros(5)
    matrices = {
        "camera_matrix": camera.matrix,
        "distortion_coefficients": lens[np.newaxis],
        "rectification_matrix": np.eye(3),
        "projection_matrix": camera.matrix @ np.eye(3, 4),
    }
    model = "equidistant" if camera.fisheye else "plumb_bob" if len(lens) <= 5 else "rational_polynomial"
    content: dict[str, Any] = {"image_width": camera.size[0], "image_height": camera.size[1]}
    content |= {"camera_name": path.stem, "distortion_model": model}
    for name, matrix in matrices.items():
        content[name] = {"rows": len(matrix), "cols": matrix.shape[1], "data": matrix.ravel().tolist()}
    write_yaml(path, content)


def _camera(values: dict[str, Any], size: tuple[int, int] | None, rectified: bool) -> Camera:
    matrix, lens = _numbers(values, MATRIX), _numbers(values, DISTORTION)
    if len(matrix) != 9:
        raise InputError(f"a calibration needs a camera_matrix of 9 numbers, and this has {len(matrix)}")
    if not matrix.any():
        raise InputError("the camera matrix is all zeros, so this camera was never calibrated: see --fov")
    matrix = matrix.reshape(3, 3)
    model = str(values.get("distortionmodel") or "").strip().lower()
    if model not in FISHEYE:
        known = ", ".join(filter(None, FISHEYE))
        raise InputError(f"distortion_model must be one of {known}, not {model!r:.40}")
    if model and not any(map(DISTORTION.fullmatch, values)):
        raise InputError(f"the distortion_model is {model}, but there are no distortion_coefficients")
    fisheye = FISHEYE[model] or str(values.get("fisheyemodel")).lower() in YES
    if rectified and len(projection := _numbers(values, PROJECTION)) == 12:
        matrix, lens, fisheye = projection.reshape(3, 4)[:, :3], np.zeros(0), False
    crop: Any = values.get("roi")
    if getattr(crop, "width", 0):  # a CameraInfo's images show only this region
        matrix[:2, 2] -= crop.x_offset, crop.y_offset
        return Camera((crop.width, crop.height), matrix, lens, fisheye=fisheye)
    stated = [*_numbers(values, WIDTH), *_numbers(values, HEIGHT)] or list(_numbers(values, SIZE))
    if len(stated) == 2:
        size = stated[0], stated[1]
    elif size is None or np.abs(matrix[:2, 2] / size - 0.5).max() > OFF_CENTRE:
        raise InputError("the size of the calibrated pictures is not given: add image_width and image_height")
    return Camera(size, matrix, lens, fisheye=fisheye)


def _numbers(values: dict[str, Any], names: re.Pattern[str]) -> Array:
    """All the numbers under the first key that fits, be they one, a list, rows or a matrix's `data`."""
    for key, value in values.items():
        if names.fullmatch(key) and value is not None:
            data = value.get("data") if isinstance(value, dict) else value
            return np.array([number(item, f"each entry of {key}") for item in np.array(data, object).ravel()])
    return np.zeros(0)


def _from_file(path: Path) -> dict[Any, Any]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES).lstrip()
    by_opencv = text.startswith(("%YAML:", "<?xml")) or "opencv-matrix" in text
    if not by_opencv or path.stat().st_size > MAX_BYTES:
        return read_yaml(path)
    try:
        text = text if text.startswith(("%YAML", "<", "{")) else f"%YAML:1.0\n{text}"
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return {key: _plain(storage.getNode(key)) for key in storage.root().keys()}  # noqa: SIM118
    except (cv2.error, SystemError):
        raise InputError(
            f"{path} is not a whole OpenCV calibration: is it cut off, or was it edited?"
        ) from None


def _plain(node: Any) -> Any:
    """An OpenCV node as lists, text and numbers. Of a matrix, only its `data`."""
    if node.isMap():
        return _plain(node.getNode("data"))
    if node.isSeq():
        return [_plain(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else None if node.isNone() else node.real()


def _from_bag(path: Path, images: str) -> dict[Any, Any]:
    """The first CameraInfo. Of several topics, that which is nearest to the topic `images`."""
    recording = Recording(path)
    topics = recording.of_type(INFO)
    topics = infos_beside(recording, images) if len(topics) > 1 else topics
    for _, _, info in recording.messages(topics[-1:]):
        return dict(vars(info))
    raise InputError(f"{path} has no CameraInfo for these images: give a calibration file")
