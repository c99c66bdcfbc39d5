import struct

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tests.formats.bags import BEGINS, Bag
from wayfix import Cloud, InputError, Scan, read_log
from wayfix.formats.cloud_maps import read_cloud_map
from wayfix.formats.cloud_messages import CLOUD, DATATYPES, cloud_of
from wayfix.formats.inspection import inspect_log
from wayfix.geometry.spatial import Transform

POINTS = np.random.default_rng(0).uniform(-9, 9, (400, 3)).astype(np.float32)
SWEEP = np.linspace(0, 0.1, 400)
XYZ = {name: (4 * axis, "f4", POINTS[:, axis]) for axis, name in enumerate("xyz")}
CODES = {kind: code for code, kind in DATATYPES.items()}


def message(fields=XYZ, step=32, height=1, padding=0, big=False, frame="laser", time=BEGINS):
    """`fields` has each name's offset, type and values."""
    bag, width = Bag(), 400 // height
    data = np.zeros((height, width * step + padding), np.uint8)
    for offset, kind, values in fields.values():
        column = np.ndarray((height, width), "<>"[big] + kind, data, offset, (data.shape[1], step))
        column[:] = np.reshape(values, (height, width))
    listed = [
        bag._new("sensor_msgs/msg/PointField", name, at, CODES[kind], 1)
        for name, (at, kind, _) in fields.items()
    ]
    return bag._new(
        CLOUD, bag._header(time, frame), height, width, listed, big, step, data.shape[1], data.ravel(), False
    )


@pytest.mark.parametrize("big", [False, True])
def test_fields_may_have_any_order_type_and_padding(big):
    points = POINTS.copy()
    points[::7] = np.nan
    fields = {"z": (1, "f8", points[:, 2]), "ring": (9, "u2", np.ones(400)), "x": (17, "f4", points[:, 0])}
    fields["y"] = 11, "f4", points[:, 1]
    cloud = cloud_of(message(fields, 23, height=8, padding=5, big=big), Transform())
    np.testing.assert_array_equal(cloud.points, points)
    assert cloud.times is None


@pytest.mark.parametrize(
    ("name", "kind", "values", "expected"),
    [
        ("t", "u4", SWEEP * 1e9, SWEEP),
        ("time", "f4", SWEEP - 0.1, SWEEP - 0.1),
        ("time", "f4", SWEEP * 1e3, SWEEP),
        ("timestamp", "f8", BEGINS - 0.1 + SWEEP, SWEEP - 0.1),
        ("timestamp", "f8", (BEGINS + SWEEP) * 1e9, SWEEP),
        ("timestamp", "u8", (BEGINS + SWEEP) * 1e6, SWEEP),
        ("timestamp", "f8", 1622 + SWEEP, SWEEP),
        ("timestamp", "f4", BEGINS + SWEEP, None),
        ("time", "f4", 0 * SWEEP, None),
    ],
)
def test_each_makers_times_become_seconds_from_the_stamp(name, kind, values, expected):
    x, values = POINTS[:, 0].copy(), values.copy()
    x[5], values[5] = np.nan, 0
    times = cloud_of(message(XYZ | {"x": (0, "f4", x), name: (16, kind, values)}), Transform()).times
    assert times is None if expected is None else np.abs(np.delete(times - expected, 5)).max() < 2e-6


def test_a_bag_gives_its_lidars_clouds_and_leaves_other_clouds_out(tmp_path):
    bag = Bag().robot(roll=1.0, scans=0)
    for topic, frame in ("/points", "laser"), ("/registered", "map"), ("/depth", "camera_optical_frame"):
        bag.messages.append((BEGINS, topic, message(frame=frame)))
    ((cloud, odometry),) = log = read_log(path := bag.save(tmp_path / "run"))
    assert cloud.mount.cos_tilt() == pytest.approx(np.cos(1.0)) and odometry == pytest.approx(Transform())
    assert "/depth, /registered" in log.notes[0]
    assert inspect_log(path).tables["Lidars"][0]["Returns"] == "100%"


def test_beside_scans_clouds_are_read_only_when_asked_for(tmp_path):
    bag = Bag().robot(scans=1)
    bag.messages.append((BEGINS, "/points", message()))
    path = bag.save(tmp_path / "run")
    for choices, kind in ({}, Scan), ({"clouds": True}, Cloud), ({"scan_topics": "points"}, Cloud):
        assert [type(scan) for scan, _ in read_log(path, **choices)] == [kind]


def test_a_damaged_cloud_is_counted_and_a_huge_one_refused(tmp_path):
    bag, cut = Bag(), message()
    cut.data = cut.data[:999]
    bag.messages.append((BEGINS, "/points", cut))
    ((cloud, _),) = log = read_log(bag.save(tmp_path / "cut"))
    assert not len(cloud.points) and "cut off" in log.notes[-1]
    cut.width = 2**31
    with pytest.raises(InputError, match="may have 5,000,000 points"):
        list(read_log(bag.save(tmp_path / "huge")))


@pytest.mark.parametrize(("ros1", "frame"), [(True, "livox"), (False, "livox"), (False, "livox_frame")])
def test_livox_messages_are_read(tmp_path, ros1, frame):
    bag, package = Bag(ros1), "livox_ros_driver" if ros1 else "livox_ros_driver2"
    bag.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    point = "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\nuint8 reflectivity\nuint8 tag\nuint8 line"
    whole = "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\n"
    whole += "uint8[3] rsvd\nCustomPoint[] points"
    for name, text in ("CustomPoint", point), ("CustomMsg", whole):
        bag.store.register(get_types_from_msg(text, f"{package}/msg/{name}"))
    points = [
        bag._new(f"{package}/msg/CustomPoint", round(t * 1e9), *p, 9, 0, 1) for t, p in zip(SWEEP, POINTS)
    ]
    fields = bag._header(BEGINS, frame), int(BEGINS * 1e9), 400, 0, np.zeros(3, np.uint8), points
    bag.messages.append((BEGINS, "/livox/lidar", bag._new(f"{package}/msg/CustomMsg", *fields)))
    ((cloud, _),) = read_log(bag.save(tmp_path / ("run.bag" if ros1 else "run")))
    np.testing.assert_array_equal(cloud.points, POINTS)
    assert np.abs(cloud.times - SWEEP).max() < 1e-7 and (cloud.lidar, cloud.time) == (frame, BEGINS)


def save(path, form, points):
    if path.suffix == ".pcd":
        columns = np.c_[np.ones(len(points)), points[:, ::-1]]
        PointCloud.from_points(columns, ("intensity", "z", "y", "x"), ("f4", "f8", "f8", "f8")).save(
            path, Encoding(form)
        )
        return path
    header = f"ply\nformat {form} 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {name}\n" for name in "xyz") + "end_header\n"
    text = "".join(f"{x} {y} {z}\n" for x, y, z in points.tolist()).encode()
    path.write_bytes(
        header.encode() + (text if form == "ascii" else points.astype("<>"["big" in form] + "f8").tobytes())
    )
    return path


FORMS = [("map.pcd", form) for form in ("ascii", "binary", "binary_compressed")]
FORMS += [("map.ply", form) for form in ("ascii", "binary_little_endian", "binary_big_endian")]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_a_map_in_utm_is_read_whole_or_not_at_all(tmp_path, name, form):
    points = POINTS + np.array([500_000.0, 5_400_000, 0])
    path = save(tmp_path / name, form, points)
    read = read_cloud_map(path).points()
    assert np.abs(read[read[:, 0].argsort()] - points[points[:, 0].argsort()]).max() < 1e-4
    whole = path.read_bytes()
    for damaged in whole[: len(whole) // 2], whole[:40], b"", whole.replace(b" 400\n", b" 199000000\n"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"cut off|whole P.. header"):
            read_cloud_map(path)
    path.write_bytes(whole.replace(b" 400\n", b" 9000000000\n"))
    with pytest.raises(InputError, match="may have 200,000,000 points"):
        read_cloud_map(path)


def test_a_compressed_map_cannot_claim_gigabytes(tmp_path):
    path = save(tmp_path / "map.pcd", "binary_compressed", POINTS.astype(float))
    head, mark, data = path.read_bytes().partition(b"binary_compressed\n")
    path.write_bytes(head + mark + data[:4] + struct.pack("<I", 4 * 10**9) + data[8:])
    with pytest.raises(InputError, match="damaged"):
        read_cloud_map(path)


TEXT_HEADERS = {
    "map.pcd": "VERSION 0.7\nFIELDS x y z i\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH 400\nHEIGHT 1\n"
    "POINTS 400\nDATA ascii\n",
    "map.ply": "ply\nformat ascii 1.0\nelement camera 1\nproperty float x\nelement vertex 400\n"
    + "".join(f"property float {name}\n" for name in "xyzi")
    + "element face 1\nproperty list uchar int vertex_indices\nend_header\n7\n",
}


@pytest.mark.parametrize("name", TEXT_HEADERS)
def test_a_map_in_text_keeps_every_digit_and_has_no_short_row(tmp_path, name):
    points, path = POINTS + np.array([500_000.0, 5_400_000, 0]), tmp_path / name
    rows = [f"{x} {y}\t{z}  9\n" for x, y, z in points.tolist()]
    faces = "3 0 1 2\n" if name == "map.ply" else ""
    path.write_text(TEXT_HEADERS[name] + "".join(rows) + faces)
    assert np.abs(np.sort(read_cloud_map(path).points(), axis=0) - np.sort(points, axis=0)).max() < 1e-4
    rows[5] = rows[5].partition(" ")[2]
    path.write_text(TEXT_HEADERS[name] + "".join(rows) + faces)
    with pytest.raises(InputError, match=r"damaged.*row 6"):
        read_cloud_map(path)
