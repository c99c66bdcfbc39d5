"""The map inside a bag."""

from collections import deque
from pathlib import Path

from wayfix.errors import InputError, errors_in
from wayfix.formats.bags.layout import pick_topic
from wayfix.formats.bags.recording import Recording
from wayfix.formats.messages import GRID, grid_of
from wayfix.lidar.grid import OccupancyGrid


def read_recorded_map(path: Path, topic: str | None) -> OccupancyGrid:
    """The last map on `topic`: by default the only topic of maps, or the one called `map`."""
    recording = Recording(path)
    topics = [name for name in recording.of_type(GRID) if "costmap" not in name]
    with errors_in(path):
        if not topics and topic is None:
            raise InputError(f"it holds no map ({GRID}): give the map's .yaml file first, and then the log")
        topic = pick_topic(
            recording, topic or (topics[0] if len(topics) == 1 else "map"), GRID, "--map-topic"
        )
        for _, _, message in deque(recording.messages([topic]), maxlen=1):  # a SLAM run's last is its best
            return grid_of(message)
        raise InputError(f"the map on {topic} is damaged")
