"""A damaged file gives a result or an InputError, and a file past a limit is refused cheaply."""

import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.bags import Bag
from tests.formats.test_carmen import NEW, OLD, RAW
from wayfix import InputError, OccupancyGrid, read_log, read_map
from wayfix.formats.bags.storage import zstd
from wayfix.formats.inspection import inspect_log
from wayfix.formats.maps import write_map
from wayfix.formats.parameters import read_parameters
from wayfix.formats.trajectories import read_trajectory

MAP = "image: {}\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
TOKENS = [
    b"\xff" * 8,
    bytes(4),
    b"nan",
    b"-1",
    b"1e999",
    b"\n",
    b" ",
    b",",
    b'"',
    b": ",
    b"[",
    b"&a ",
    b"*a",
    b"!!int ",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999), st.binary(max_size=4) | st.sampled_from(TOKENS), st.sampled_from([None, 0, 3])
    ),
    min_size=1,
    max_size=4,
)


def inspect(path):
    return inspect_log(path)


READERS = {
    "run.bag": inspect,
    "lz4.bag": inspect,
    "mcap/mcap.mcap": inspect,
    "db3/db3.db3": inspect,
    "old.log": inspect,
    "new.log": lambda path: list(read_log(path)),
    "map.yaml": read_map,
    "map.pgm": lambda path: read_map(path.with_suffix(".yaml")),
    "reference.csv": read_trajectory,
    "params.yaml": read_parameters,
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, storage, compression in [
        ("run.bag", "", None),
        ("lz4.bag", "", "LZ4"),
        ("mcap", "MCAP", None),
        ("db3", "SQLITE3", None),
    ]:
        Bag(ros1=not storage).robot(3, ranges=[1, 2], pause=0.01).save(folder / name, storage, compression)
    (folder / "old.log").write_text("PARAM robot_frontlaser_offset 0.3 0 h 0\n" + OLD * 2)
    (folder / "new.log").write_text(NEW + RAW + NEW)
    write_map(folder / "map.yaml", OccupancyGrid(np.eye(3) * 100, 0.05))
    (folder / "reference.csv").write_text('time;x;y;yaw (deg)\n1,5;2;3;4\n"2";3;4;5\n')
    (folder / "params.yaml").write_text(
        "amcl:\n  ros__parameters:\n    max_beams: 3\n    initial_pose: {x: 1}\n"
    )
    return folder


@pytest.mark.parametrize("name", READERS)
@settings(max_examples=80)
@given(edits=EDITS)
def test_a_damaged_file(samples, name, edits):
    """An edit overwrites bytes (None), inserts them (0) or puts them in place of three."""
    path = samples / name
    clean = path.read_bytes()
    damaged = bytearray(clean)
    for place, new, replaced in edits:
        at = place * len(damaged) // 10_000
        damaged[at : at + (len(new) if replaced is None else replaced)] = new
    path.write_bytes(damaged)
    try:
        with suppress(InputError):
            assert READERS[name](path) is not None
    finally:
        path.write_bytes(clean)


def png_header(width, height):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks
    )


def mcap_bomb():
    """A chunk of some kilobytes that says it is small, and unpacks to a gigabyte."""
    compressor = zstd.ZstdCompressor(1)
    packed = b"".join(compressor.compress(bytes(2**24)) for _ in range(64)) + compressor.flush()
    chunk = struct.pack("<16xQII4sQ", 100, 0, 4, b"zstd", len(packed)) + packed
    return b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, len(chunk)) + chunk


CAPPED = """
import resource, sys, pathlib, wayfix
wayfix.read_map, wayfix.read_log
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
for name in sys.argv[1:]:
    try:
        wayfix.read_map(name) if name.endswith("yaml") else list(wayfix.read_log(name))
    except wayfix.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_files_past_the_limits_are_refused_within_100_megabytes(tmp_path):
    (tmp_path / "huge.png").write_bytes(png_header(30_000, 30_000))
    (tmp_path / "huge.pgm").write_bytes(b"P5 40000 2 255\n")
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))
    files = {
        "cells.yaml": (MAP.format("huge.png"), "400,000,000 cells"),
        "side.yaml": (MAP.format("huge.pgm"), "32,767 a side"),
        "long.yaml": ("# " + "x" * 3_000_000, "2,000,000 bytes"),
        "deep.yaml": ("a: " + "[" * 100_000, "32 levels"),
        "laughs.yaml": (laughs, "200,000 values"),
        "loop.yaml": ("a: &a [*a]", "200,000 values"),
        "beams.log": (f"FLASER 100001 {'1 ' * 100_010}\n", "100,000 beams"),
        "count.log": (f"FLASER 9999999999 {'1 ' * 20}\n", "fewer values than its count"),
        "length.mcap": (b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, 400_000_000) + bytes(50), "damaged"),
        "length.bag": (b"#ROSBAG V2.0\n" + struct.pack("<I", 400_000_000), "damaged"),
        "bomb.mcap": (mcap_bomb(), "damaged"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *files], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for message, (_, cause) in zip(result.stdout.splitlines(), files.values(), strict=True):
        assert cause in message
