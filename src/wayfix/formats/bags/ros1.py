"""The ROS 1 container: records of `name=value` fields and a body, most of them gathered into chunks."""

import io
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from wayfix.formats.bags.storage import DAMAGE, MAX_RECORD, CutOffError, Topic, decompress, read_up_to

MAGIC = b"#ROSBAG V2.0\n"

_MESSAGE, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\x02", b"\x04", b"\x05", b"\x06", b"\x07"
_LENGTH = struct.Struct("<I")

Fields = dict[bytes, bytes]


class Ros1Bag:
    """A `Storage`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections: dict[bytes, Topic] = {}

    def topics(self) -> Iterator[Topic]:
        with suppress(*DAMAGE):
            if counted := self._topics_in_index():
                yield from counted
                return
        for fields, _ in self._records(len(MAGIC)):
            if fields[b"op"] == _MESSAGE:
                yield self._connections[fields[b"conn"]]._replace(messages=1)
        raise CutOffError  # or it would have had an index

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
        for fields, body in self._records(len(MAGIC)):
            if fields[b"op"] == _MESSAGE and (name := self._connections[fields[b"conn"]].name) in topics:
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                yield name, seconds * 10**9 + nanoseconds, body

    def _topics_in_index(self) -> list[Topic]:
        """The counts that a recorder leaves at the end, if it got that far."""
        header, _ = next(self._records(len(MAGIC)), ({}, b""))
        index, chunks = (int.from_bytes(header[name], "little") for name in (b"index_pos", b"chunk_count"))
        if not 0 < index < self._path.stat().st_size:
            return []
        infos = [body for fields, body in self._records(index) if fields[b"op"] == _CHUNK_INFO]
        counts = struct.iter_unpack("<4sI", b"".join(infos) if len(infos) == chunks else b"")
        return [self._connections[connection]._replace(messages=count) for connection, count in counts]

    def _records(self, start: int) -> Iterator[tuple[Fields, bytes]]:
        """Each record from `start` on, out of its chunk. Connections are noted."""
        with open(self._path, "rb") as file:
            file.seek(start)
            for fields, body in _walk(file):
                if fields[b"op"] == _CONNECTION:
                    name, kind = fields[b"topic"].decode(), _fields(body)[b"type"].decode()
                    self._connections[fields[b"conn"]] = Topic(name, kind, "ros1")
                yield fields, body


def _walk(file: BinaryIO, in_chunk: bool = False) -> Iterator[tuple[Fields, bytes]]:
    while head := file.read(4):
        fields = _fields(read_up_to(file, _LENGTH.unpack(head)[0]))
        (length,) = _LENGTH.unpack(file.read(4))
        if fields[b"op"] == _INDEX:  # a time and an offset for each message: early recorders misstate that
            length = 12 * _LENGTH.unpack(fields[b"count"])[0]
        is_chunk = fields[b"op"] == _CHUNK and not in_chunk
        # The chunk that was being written when the power went has no length yet.
        body = read_up_to(file, MAX_RECORD if is_chunk and not length else length)
        if is_chunk:
            records = decompress(body, fields[b"compression"].decode(), *_LENGTH.unpack(fields[b"size"]))
            yield from _walk(io.BytesIO(records), in_chunk=True)
        if len(body) < length:
            raise CutOffError
        yield fields, body


def _fields(header: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(header):
        start = at + 4
        at = start + _LENGTH.unpack_from(header, at)[0]
        name, _, value = header[start:at].partition(b"=")
        fields[name] = value
    return fields
