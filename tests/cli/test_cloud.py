import csv
from dataclasses import replace

import numpy as np

from tests.clouds.scenes import hall
from tests.clouds.test_localizing import onto_the_ramp
from wayfix import read_log
from wayfix.formats.bags.recording import Recording
from wayfix.formats.bags.writer import write_bag
from wayfix.formats.cloud_maps import write_pcd
from wayfix.formats.messages import transform_of
from wayfix.geometry.spatial import to_matrix


def test_a_point_cloud_map_gives_whole_poses_in_every_output(cli, tmp_path):
    samples, out = onto_the_ramp()[-20::2], tmp_path / "out"
    write_pcd(tmp_path / "map.pcd", hall()[1].points())
    clouds = [replace(each.cloud, time=each.odometry[0].time) for each in samples]
    write_bag(tmp_path / "run.mcap", [(cloud, each.odometry[0].pose) for cloud, each in zip(clouds, samples)])
    assert cli("localize", tmp_path / "map.pcd", tmp_path / "run.mcap", "--mcap", "-o", out).status == 0
    truth = samples[-1].truth
    np.testing.assert_allclose(to_matrix(np.loadtxt(out / "trajectory.tum")[-1, 1:]), truth, atol=0.03)
    with open(out / "estimates.csv") as file:
        *_, row = csv.DictReader(file)
    assert list(row)[:6] == ["time", "x", "y", "yaw", "status", "cov_xx"] and list(row)[11:14] == [
        "z",
        "pitch",
        "roll",
    ]
    assert abs(float(row["z"]) - truth[2, 3]) < 0.03 < truth[2, 3] and 0 < float(row["cov_zz"]) < 1e-3
    *_, (_, _, message) = Recording(out / "localized.mcap").messages(["/amcl_pose"])
    pose = transform_of(message.pose.pose.position, message.pose.pose.orientation)
    np.testing.assert_allclose(to_matrix(pose), truth, atol=0.03)
    *_, (cloud, _) = read_log(out / "localized.mcap")
    np.testing.assert_array_equal(cloud.points, clouds[-1].points)
    assert "Height and tilt" in (out / "report.html").read_text()
