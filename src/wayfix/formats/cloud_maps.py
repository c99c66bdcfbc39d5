"""Point-cloud maps in PCD and PLY files."""

import re
import struct
import warnings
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
            points = (
                _read_ply(file) if kind == "PLY" else _read_pcd(file, end.end(), count, path.stat().st_size)
            )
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


def _read_pcd(file: BinaryIO, start: int, count: int, size: int) -> Array:
    from pypcd4 import Encoding, MetaData, PointCloud

    file.seek(0)
    header = MetaData.parse_header(file.read(start).decode("utf-8-sig", "replace").splitlines())
    if not set(header.fields) >= set("xyz"):
        raise InputError(f"it has no fields x, y and z, only {', '.join(header.fields):.200}")
    if sum(header.count) > HEADER:
        raise ValueError("COUNT is too large")
    kind = header.build_dtype()
    if header.data == Encoding.ASCII:  # pypcd4 would allow only single spaces between the numbers
        columns = [list(kind.names or ()).index(name) for name in "xyz"]
        return np.loadtxt(file, usecols=columns, ndmin=2)
    stored = size - start
    if header.data != Encoding.BINARY:
        (_, unpacked), stored = struct.unpack("<II", file.read(8)), stored * LZF_RATIO
        stored *= unpacked == count * kind.itemsize
    if stored < count * kind.itemsize:
        raise InputError(
            f"it is cut off or damaged: it cannot hold the {count:,} points that its header states"
        )
    file.seek(0)
    rows = PointCloud.from_fileobj(file).pc_data  # type: ignore[arg-type]
    return np.column_stack([rows[name] for name in "xyz"])


def _read_ply(file: BinaryIO) -> Array:
    from trimesh.exchange.ply import load_ply

    file.seek(0)
    return load_ply(file, fix_texture=False, skip_materials=True)["vertices"]
