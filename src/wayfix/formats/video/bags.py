"""The frames of a bag's image topic, raw or compressed."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import cv2

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.bags.recording import Recording
from wayfix.formats.messages import stamp_of
from wayfix.formats.video.footage import Footage, VideoFrame, decode

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO = "sensor_msgs/msg/CameraInfo"
ENCODINGS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("mono8", "8UC1"), (1, None)),
    **dict.fromkeys(("bgr8", "8UC3"), (3, None)),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2BGR_YUY2)),
    "mono16": (2, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2BGR),
}
"""For each of ROS's encodings, the bytes in a pixel and the conversion to grey or BGR."""
RATE_SAMPLE = 10
"""The first messages, which show the frame rate and whether the driver stamps them."""


class BagFootage(Footage):
    """Times are the headers' stamps, or the recorder's where a driver leaves them at zero."""

    def __init__(self, path: Path, rate: float | None, topic: str | None) -> None:
        super().__init__(str(path), rate)
        self._recording = Recording(path)
        self.files, self.notes = self._recording.files, self._recording.notes
        self.topic = _pick(self._recording, topic)
        self.calibrated = bool(infos_beside(self._recording, self.topic))
        self.count = self._recording.topics[self.topic].messages
        first = islice(self._recording.messages([self.topic]), RATE_SAMPLE)
        self._stamped = any(stamp_of(message) for _, _, message in first)
        times = [frame.time for frame in islice(self._frames(), RATE_SAMPLE)]
        if not rate and len(times) > 1 and times[-1] > times[0]:
            self.rate = (len(times) - 1) / (times[-1] - times[0])

    def _frames(self) -> Iterator[VideoFrame]:
        raw = self._recording.topics[self.topic].type == RAW
        for index, (_, recorded, message) in enumerate(self._recording.messages([self.topic]), 1):
            place = f"{self.name}, {self.topic}, message {index}"
            picture = _unpack(message, place) if raw else decode(message.data)
            yield VideoFrame(stamp_of(message) if self._stamped else recorded, picture, place)


def infos_beside(recording: Recording, images: str) -> list[str]:
    """The CameraInfo topics in a namespace that holds the topic `images`, the deepest last."""
    inside = PurePosixPath("/", images).is_relative_to
    return sorted(
        (info for info in recording.of_type(INFO) if inside(PurePosixPath("/", info).parent)), key=len
    )


def _pick(recording: Recording, name: str | None) -> str:
    topics = recording.of_type(RAW, COMPRESSED)
    if not topics:
        raise InputError(f"{recording.path} has no Image or CompressedImage topic")
    if name:
        fits = [topic for topic in topics if topic.lstrip("/") == name.lstrip("/")]
    else:
        copies = {f"{topic}/compressed" for topic in topics}
        fits = [topic for topic in topics if topic not in copies and "depth" not in topic.lower()] or topics
    if len(fits) != 1:
        cause = f"no image topic {name}" if name else "several image topics"
        raise InputError(
            f"{recording.path} has {cause}: pick one with --topic, from {', '.join(topics):.600}"
        )
    return fits[0]


def _unpack(message: Any, place: str) -> Array | None:
    if message.encoding not in ENCODINGS:
        raise InputError(
            f"{place} is encoded as {message.encoding!r:.40}: pick a topic in one of {', '.join(ENCODINGS)}"
        )
    depth, conversion = ENCODINGS[message.encoding]
    height, width, step = message.height, message.width, message.step
    if not (height and width) or step < width * depth or len(message.data) != height * step:
        return None
    pixels = message.data.reshape(height, step)[:, : width * depth].reshape(height, width, depth)
    if conversion is not None:
        return cv2.cvtColor(pixels, conversion)
    if depth == 2:
        return pixels.copy().view(">u2" if message.is_bigendian else "<u2")[:, :, 0]
    return (pixels if depth == 3 else pixels[:, :, 0]).copy()
