"""Point-cloud maps in PCD and PLY files."""

import os
import re
import struct
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from wayfix.arrays import Array
from wayfix.clouds.map import CloudMap, check_count
from wayfix.errors import InputError, errors_in

HEADER = 65_536
"""Bytes within which a header ends."""
LZF_RATIO = 88
"""The most that LZF can shrink data by."""


def is_cloud_map(path: Path) -> bool:
    """Whether `path` is meant as a point-cloud map."""
    return path.suffix.lower() in (".pcd", ".ply")


def read_cloud_map(path: Path) -> CloudMap:
    """The map in a PCD file (text, binary or compressed) or a PLY file."""
    if not is_cloud_map(path):
        raise InputError(f"{path} is not named as a point-cloud map: give a .pcd or .ply file")
    with errors_in(path):
        return CloudMap(_read_points(path))


def write_pcd(path: Path, points: Array) -> None:
    """Write (n, 3) points as a binary PCD file in float32, which is what PCL reads."""
    from pypcd4 import Encoding, PointCloud

    PointCloud.from_xyz_points(points).save(path, Encoding.BINARY)


def _read_points(path: Path) -> Array:
    kind = path.suffix[1:].upper()
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        head = file.read(HEADER)
        stated = re.search(rb"^(?:POINTS|element vertex)\s+(\d{1,30})", head, re.M)
        end = re.search(rb"^(?:DATA\s+(\w+)|end_header)\s*?\n", head, re.M)
        if head.startswith(b"version http"):
            raise InputError("it is a Git LFS pointer, so run `git lfs pull`")
        if not (stated and end):
            raise InputError(f"it does not begin with a whole {kind} header that counts its points")
        check_count(count := int(stated[1]))
        if not count:
            raise InputError("it has no points")
        try:
            file.seek(0)
            header = file.read(end.end()).decode("utf-8-sig", "replace")
            points = (_read_ply if kind == "PLY" else _read_pcd)(file, header, count)
        except InputError:
            raise
        except Exception as error:  # the libraries fail in many ways on bad bytes
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"it is cut off or damaged, or is no {kind} file ({cause:.150})") from None
    if len(points) < count:
        raise InputError(
            f"it is cut off: it has {len(points):,} of the {count:,} points that its header states"
        )
    return points


def _read_pcd(file: BinaryIO, header: str, count: int) -> Array:
    """`file` stands just past its `header`."""
    from pypcd4 import Encoding, MetaData, PointCloud

    layout = MetaData.parse_header(header.splitlines())
    _check_axes(layout.fields)
    if sum(layout.count) > HEADER:
        raise ValueError("COUNT is too large")
    row = layout.build_dtype()
    if layout.data == Encoding.ASCII:
        return _read_text(file, row.names or ())
    stored = os.fstat(file.fileno()).st_size - file.tell()
    if layout.data != Encoding.BINARY:
        _, unpacked = struct.unpack("<II", file.read(8))
        stored = stored * LZF_RATIO if unpacked == count * row.itemsize else 0
    if stored < count * row.itemsize:
        raise InputError(
            f"it is cut off or damaged: it cannot hold the {count:,} points that its header states"
        )
    file.seek(0)
    rows = PointCloud.from_fileobj(file).pc_data  # type: ignore[arg-type]
    return np.column_stack([rows[name] for name in "xyz"])


def _read_ply(file: BinaryIO, header: str, count: int) -> Array:
    """`file` stands just past its `header`."""
    if re.search(r"^format\s+ascii", header, re.M):
        before, vertex = re.split(r"^element vertex", header, maxsplit=1, flags=re.M)
        skipped = sum(map(int, re.findall(r"^element\s+\S+\s+(\d+)", before, re.M)))
        scalars = re.split(r"^(?:element|property\s+list)\s", vertex, maxsplit=1, flags=re.M)[0]
        _check_axes(names := re.findall(r"^property\s+\S+\s+(\S+)", scalars, re.M))
        return _read_text(islice(filter(bytes.strip, file), skipped, skipped + count), names)
    from trimesh.exchange.ply import load_ply

    file.seek(0)
    return load_ply(file, fix_texture=False, skip_materials=True)["vertices"]


def _check_axes(names: Sequence[str]) -> None:
    if not set(names) >= set("xyz"):
        raise InputError(f"it has no fields x, y and z, only {', '.join(names):.200}")


def _read_text(lines: Iterable[bytes], names: Sequence[str]) -> Array:
    """Every digit of x, y and z. The last column is read too, so that a row which lacks a number is refused.

    pypcd4 allows only single spaces between numbers, and trimesh rounds them to the header's type.
    """
    return np.loadtxt(lines, usecols=[*map(names.index, "xyz"), len(names) - 1], ndmin=2)[:, :3]
