"""Every container gives the same scans: whole, compressed, split, bare or cut off."""

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from tests.formats.bags import Bag, assert_is_the_robot
from wayfix import InputError, read_log

FORMS = [
    ("ROS1", None),
    ("ROS1", "BZ2"),
    ("ROS1", "LZ4"),
    ("SQLITE3", None),
    ("SQLITE3", "FILE"),
    ("SQLITE3", "MESSAGE"),
    ("MCAP", None),
    ("MCAP", "FILE"),
    ("MCAP", "MESSAGE"),
    ("MCAP", "STORAGE"),
]


def saved(folder, storage, compression=None, scans=20, name="run", **options):
    """The bag's path, and that of the file with its messages."""
    bag = Bag(ros1=storage == "ROS1").robot(scans)
    path = bag.save(folder / (f"{name}.bag" if bag.ros1 else name), storage, compression, **options)
    return path, path if bag.ros1 else next(path.glob(f"{name}*"))


@pytest.mark.parametrize(("storage", "compression"), FORMS)
def test_a_bag_and_its_bare_file_read_alike_and_twice(tmp_path, storage, compression):
    path, file = saved(tmp_path, storage, compression)
    bare = shutil.copy(file, tmp_path / f"a b#%?{''.join(file.suffixes)}")
    for log in (read_log(path), read_log(bare)):
        assert_is_the_robot(log)
        assert_is_the_robot(log)
        assert (log.count, log.notes) == (20, [])
    assert file in read_log(path).files


@pytest.mark.parametrize("storage", ["ROS1", "SQLITE3", "MCAP"])
def test_a_bag_written_topic_by_topic(tmp_path, storage):
    assert_is_the_robot(read_log(saved(tmp_path, storage, scans=300, in_order=False)[0]), 300)


@pytest.mark.parametrize("storage", ["ROS1", "SQLITE3", "MCAP"])
def test_split_files_are_joined_in_the_order_of_their_numbers(tmp_path, storage):
    (folder := tmp_path / "split").mkdir()
    for part in range(11):
        _, file = saved(tmp_path, storage, name=f"part{part}", part=slice(7 * part, 7 * part + 7))
        date = f"_2024-01-01-10-00-{part:02}" if storage == "ROS1" else ""
        file.rename(folder / f"run{date}_{part}{file.suffix}")
    assert_is_the_robot(read_log(folder))


@pytest.mark.parametrize("listed", [True, False])
def test_parts_as_lyrical_names_them(tmp_path, listed):
    (folder := tmp_path / "split").mkdir()
    names = [f"{part}_run_2027_01_02-10_00_{part:02}.mcap" for part in range(11)]
    for part, name in enumerate(names):
        saved(tmp_path, "MCAP", name=f"part{part}", part=slice(7 * part, 7 * part + 7))[1].rename(
            folder / name
        )
    if listed:
        (folder / "metadata.yaml").write_text(
            f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}"
        )
    assert_is_the_robot(read_log(folder))


def test_the_metadata_gives_the_order_of_parts_with_any_names(tmp_path):
    (folder := tmp_path / "split").mkdir()
    for name, part in (("z", slice(40)), ("a", slice(40, None))):
        saved(tmp_path, "MCAP", name=name, part=part)[1].rename(folder / f"{name}.mcap")
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [split/z.mcap, split/a.mcap]}"
    )
    assert_is_the_robot(read_log(folder))


def test_index_records_that_state_a_wrong_length_are_no_damage(tmp_path):
    raw = bytearray((file := saved(tmp_path, "ROS1")[1]).read_bytes())
    at = 13
    while at < len(raw):
        body = at + 8 + struct.unpack_from("<I", raw, at)[0]
        (length,) = struct.unpack_from("<I", raw, body - 4)
        if b"op=\x04" in raw[at:body]:
            struct.pack_into("<I", raw, body - 4, length // 12 * 20)
        at = body + length
    file.write_bytes(raw)
    log = read_log(file)
    assert_is_the_robot(log)
    assert not log.notes


def test_a_scan_topic_with_no_messages_is_named(tmp_path):
    _, file = saved(tmp_path, "SQLITE3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("DELETE FROM messages WHERE topic_id = (SELECT id FROM topics WHERE name = '/scan')")
    for choices in ({}, {"scan_topics": "/scan"}):
        with pytest.raises(InputError, match="no messages were recorded on /scan"):
            read_log(file, **choices)


def test_a_missing_part_is_noted(tmp_path):
    path, _ = saved(tmp_path, "MCAP")
    (path / "metadata.yaml").write_text("rosbag2_bagfile_information: {relative_file_paths: [a, b]}")
    assert "only 1 of the 2 files" in read_log(path / "metadata.yaml").notes[0]


def test_a_folder_of_several_recordings_lists_them(tmp_path):
    saved(tmp_path, "MCAP", name="monday")
    assert_is_the_robot(read_log(tmp_path))
    saved(tmp_path, "SQLITE3", name="tuesday")
    with pytest.raises(InputError, match=r"monday.*tuesday"):
        read_log(tmp_path)


@pytest.mark.parametrize(
    ("storage", "compression"), [form for form in FORMS if form[1] not in ("FILE", "STORAGE")]
)
@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["ends", "zeros"])
def test_a_cut_off_bag_is_read_up_to_the_cut(tmp_path, storage, compression, tail):
    path, file = saved(tmp_path, storage, compression, scans=200)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10] + tail)
    (path / "metadata.yaml").unlink() if path.is_dir() else None
    log = read_log(path)
    rows = list(log)
    assert 60 < len(rows) < 170
    assert_is_the_robot(rows[:-2], len(rows) - 2)
    assert sum("cut off" in note for note in log.notes) == 1


@pytest.mark.parametrize("compression", ["FILE", "STORAGE"])
def test_a_cut_off_compressed_chunk_gives_its_whole_blocks(tmp_path, compression):
    path, file = saved(tmp_path, "MCAP", compression, scans=600)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    log = read_log(path)
    assert 50 < len(list(log)) < 600 and "cut off" in log.notes[0]


def test_fields_that_a_later_mcap_version_adds_to_a_chunk_are_passed_over(tmp_path):
    raw = saved(tmp_path, "MCAP")[1].read_bytes()
    extended, at = raw[:8], 8
    while raw[at] != 0x0F:  # the end of the data, after which only the summary comes
        end = at + 9 + struct.unpack_from("<Q", raw, at + 1)[0]
        body = raw[at + 9 : end] + b"more" * (raw[at] == 0x06)
        extended, at = extended + struct.pack("<BQ", raw[at], len(body)) + body, end
    (tmp_path / "later.mcap").write_bytes(extended + struct.pack("<BQ20x", 0x02, 20) + raw[:8])
    log = read_log(tmp_path / "later.mcap")
    assert_is_the_robot(log)
    assert not log.notes


def test_a_ros1_bag_that_was_never_closed(tmp_path):
    """Its header names no index, and its last chunk has no length."""
    raw = bytearray(saved(tmp_path, "ROS1", scans=2)[1].read_bytes())
    at = raw.index(b"index_pos=") + 10
    index, raw[at : at + 8] = int.from_bytes(raw[at : at + 8], "little"), bytes(8)
    at = raw.index(b"size=") + 5
    raw[at : at + 8] = bytes(8)
    (tmp_path / "run.bag.active").write_bytes(raw[:index])
    log = read_log(tmp_path / "run.bag.active")
    assert_is_the_robot(log, 2)
    assert "cut off" in log.notes[0]


def test_messages_left_in_the_journal_are_read_and_the_files_stay_as_they_are(tmp_path):
    _, file = saved(tmp_path, "SQLITE3")
    (crashed := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 30").fetchall()
        database.execute("DELETE FROM messages WHERE id > 30")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        for part in file.parent.glob("*.db3*"):
            shutil.copy(part, crashed)
    before = {part: part.read_bytes() for part in crashed.iterdir()}
    assert_is_the_robot(read_log(crashed))
    assert {part: part.read_bytes() for part in crashed.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mcap", b"", "before its first message"),
        ("a.db3", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.bag", b"#ROSBAG V1.2\n....", "not a ROS 1 bag"),
        ("a.png", b"\x89PNG\r\n", "holds no scans"),
    ],
)
def test_a_file_that_is_no_bag(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_log(tmp_path / name)
