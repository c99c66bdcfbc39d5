"""A bag's topics and messages, whichever container holds them and however it was split or compressed."""

import errno
import heapq
import math
import re
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import Any

from wayfix.errors import InputError
from wayfix.formats.bags import mcap, ros1, sqlite
from wayfix.formats.bags.storage import DAMAGE, ZSTD_MAGIC, Storage, Topic, decompress, unpack_file
from wayfix.formats.cloud_messages import LIVOX, decode_livox
from wayfix.formats.messages import TRANSFORMS, typestore
from wayfix.formats.scratch import temporary_folder
from wayfix.formats.yaml_files import read_yaml
from wayfix.geometry.transforms import REWIND

_METADATA = "metadata.yaml"
_PART = re.compile(
    r"(?P<run>.*?)((_?\d{4}(-\d\d){5})?_(?P<part>\d+))?\.(?P<kind>bag|db3|mcap)(\.active|\.zstd?)?",
    re.I | re.S,
)
"""How recorders name the files of one run. ROS 1 puts the time of each split before its number."""
_LYRICAL_PART = re.compile(r"(?P<part>\d+)_(?P<run>.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d\..*", re.S)
"""Since Lyrical, ROS 2 puts the number first and the time last."""

Message = tuple[str, float, Any]
"""A topic, the recorder's time in seconds and what was decoded."""
Decoders = Mapping[str, Callable[[bytes], Any]]


class NotOneRecordingError(InputError):
    """A folder holds several recordings, or none."""


def is_bag(path: Path) -> bool:
    """Whether `path` is meant as a bag, by its name or its first bytes."""
    if path.is_dir() or path.name == _METADATA or _PART.fullmatch(path.name):
        return True
    return not path.is_fifo() and _start_of(path).startswith((ros1.MAGIC, mcap.MAGIC, sqlite.MAGIC))


class Recording:
    """A ROS 1 or ROS 2 bag: one file, or a folder with the files of one run.

    `topics` holds each topic by name, `files` what is read, and `notes` what the user should know.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = _bag_at(Path(path))
        self.notes: list[str] = []
        self.topics: dict[str, Topic] = {}
        parts = self._parts() if self.path.is_dir() else [self.path]
        self.files = [*parts, *([self.path / _METADATA] if self.path.is_dir() else [])]
        try:
            self._storages = {part: self._open(part) for part in parts}
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise InputError(
                f"{tempfile.gettempdir()} has no room to unpack {self.path}: set TMPDIR to another folder"
            ) from None
        counts: Counter[str] = Counter()
        for part, storage in self._storages.items():
            with self._up_to_the_cut(part):
                for topic in storage.topics():
                    self.topics.setdefault(topic.name, topic)
                    counts[topic.name] += topic.messages
        for name, topic in self.topics.items():
            self.topics[name] = topic._replace(type=_ros2_name(topic.type), messages=counts[name])
        if not counts.total():
            cause = "is cut off or damaged before its first message" if self.notes else "holds no messages"
            raise InputError(f"{self.path} {cause}")

    def of_type(self, *types: str) -> list[str]:
        """The topics that hold messages of these types, such as "sensor_msgs/msg/Image"."""
        return sorted(name for name, topic in self.topics.items() if topic.type in types and topic.messages)

    def messages(self, topics: Collection[str], own: Decoders | None = None) -> Iterator[Message]:
        """These topics' messages in the order of the files. rosbags decodes those with no `own` decoder."""
        decoders = {name: self._decoder(self.topics[name]) for name in topics} | dict(own or {})
        for part, storage in self._storages.items() if topics else ():
            with self._up_to_the_cut(part):
                for name, time, data in storage.messages(set(topics)):
                    try:
                        packed = data.startswith(ZSTD_MAGIC) and self.topics[name].encoding == "cdr"
                        message = decoders[name](decompress(data, "zstd") if packed else data)
                    except Exception:  # rosbags runs generated code, which fails in many ways on bad bytes
                        self.note(f"Damaged messages on {name} were left out.")
                    else:
                        yield name, time / 1e9, message

    def in_time_order(self, topics: Collection[str], own: Decoders | None = None) -> Iterator[Message]:
        """The same by the recorder's time: in one pass, unless the bag was written topic by topic."""
        if self._is_interleaved({topic for topic in topics if not topic.endswith("static")}):
            return self.messages(topics, own)
        return heapq.merge(*(self.messages([topic], own) for topic in sorted(topics)), key=itemgetter(1))

    def _is_interleaved(self, topics: set[str]) -> bool:
        """Whether no topic begins long before what stands ahead of it in the files."""
        unseen, latest = {topic for topic in topics if self.topics[topic].messages}, -math.inf
        for topic, time, _ in self.messages(topics, dict.fromkeys(topics, len)):
            if topic in unseen and time < latest - REWIND:
                return False
            unseen.discard(topic)
            latest = max(latest, time)
            if not unseen:
                break
        return True

    def note(self, text: str) -> None:
        """Add a note, once."""
        if text not in self.notes:
            self.notes.append(text)

    def _parts(self) -> list[Path]:
        """The files of the folder's run, in order. The metadata, which is written last, may be missing."""
        listed = self._listed_parts()
        files = [self.path / name for name in listed if (self.path / name).is_file()]
        if listed and len(files) == len(listed):
            return files
        runs: dict[tuple[str, str], dict[int, Path]] = {}
        for file in sorted(self.path.iterdir()):
            if (name := _PART.fullmatch(file.name)) and file.is_file() and not file.name.startswith("."):
                run, part = name["run"], name["part"]
                if numbered := _LYRICAL_PART.fullmatch(file.name):
                    run, part = numbered["run"], numbered["part"]
                runs.setdefault((run, name["kind"]), {}).setdefault(int(part or -1), file)
        if len(runs) != 1:
            inside = [str(parts[min(parts)]) for parts in runs.values()]
            inside += [str(file.parent) for file in sorted(self.path.glob(f"*/{_METADATA}"))]
            mend = f"give one of {', '.join(inside):.600}" if inside else "it has no .bag, .db3 or .mcap file"
            raise NotOneRecordingError(f"{self.path} is not the folder of one recording: {mend}")
        (parts,) = runs.values()
        if len(listed) > len(parts):
            self.note(f"{self.path} has only {len(parts)} of the {len(listed)} files that {_METADATA} lists.")
        return [parts[number] for number in sorted(parts)]

    def _listed_parts(self) -> list[str]:
        """The files that the metadata lists. Early versions put the folder's name in front."""
        with suppress(InputError, OSError, LookupError, TypeError):
            listed = read_yaml(self.path / _METADATA)["rosbag2_bagfile_information"]["relative_file_paths"]
            return list(dict.fromkeys(Path(name).name for name in listed))
        return []

    def _open(self, file: Path) -> Storage:
        start, source = _start_of(file), file
        if start.startswith(ZSTD_MAGIC):
            source = self._scratch() / file.stem
            with open(file, "rb") as packed, open(source, "wb") as unpacked:
                unpack_file(packed, unpacked)
            start = _start_of(source)
        if start.startswith(ros1.MAGIC):
            return ros1.Ros1Bag(source)
        if start.startswith(sqlite.MAGIC):
            return sqlite.SqliteBag(source, self._scratch)
        if start.startswith(mcap.MAGIC) or not start.strip(b"\0"):  # a part that was only just begun
            return mcap.Mcap(source)
        hint = ": it is a Git LFS pointer, so run `git lfs pull`" if start.startswith(b"version http") else ""
        raise InputError(f"{file} is not a ROS 1 bag (version 2.0), a ROS 2 SQLite bag or an MCAP file{hint}")

    def _scratch(self) -> Path:
        """A new folder that lasts as long as this recording."""
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        return stack.enter_context(temporary_folder(Path(tempfile.gettempdir()), "wayfix-"))

    @contextmanager
    def _up_to_the_cut(self, part: Path) -> Iterator[None]:
        try:
            yield
        except DAMAGE:
            self.note(f"{part} is cut off or damaged, as by a power loss. It was read up to the cut.")

    def _decoder(self, topic: Topic) -> Callable[[bytes], Any]:
        if topic.encoding not in ("cdr", "ros1"):
            raise InputError(f"{self.path}: {topic.name} is encoded as {topic.encoding!r}, and not by ROS")
        if topic.type in LIVOX:
            return lambda data: decode_livox(data, topic.encoding == "cdr")
        store = typestore(topic.encoding)
        deserialize = store.deserialize_cdr if topic.encoding == "cdr" else store.deserialize_ros1
        return lambda data: deserialize(data, topic.type)


def _bag_at(path: Path) -> Path:
    """The bag that the user means, who may have named its metadata or the folder around it."""
    if path.name == _METADATA and path.is_file():
        return path.parent
    inside = list(path.glob(f"*/{_METADATA}"))
    only_one = len(inside) == 1 and not any(_PART.fullmatch(file.name) for file in path.iterdir())
    return inside[0].parent if only_one else path


def _ros2_name(kind: str) -> str:
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/", 1)
    return TRANSFORMS if kind == "tf/msg/tfMessage" else kind


def _start_of(file: Path) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(16)
