"""What the node must do over real middleware. test_middleware.py runs each function under ROS's Python."""

import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.srv import SetInitialPose
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Empty

from tests.ros.closed_loop import Robot, bare_aisle
from tests.ros.stand import initial_pose, running
from wayfix import Localizer, read_log, read_map
from wayfix.formats.bags.recording import Recording
from wayfix.formats.cloud_maps import write_pcd
from wayfix.formats.messages import split_stamp, stamp_of, typestore
from wayfix.formats.saved_pose import read_saved_pose, write_saved_pose
from wayfix.geometry.planar import between, compose
from wayfix.geometry.spatial import as_transform
from wayfix.lidar.grid import OccupancyGrid
from wayfix.mapping.slam import build_map
from wayfix.sim.cloud import CloudLidar, two_levels
from wayfix.sim.cloud import drive as drive_in_space
from wayfix.sim.lidar import Lidar, Route, aisles, building, drive, warehouse

SCENE = warehouse()
GRID = SCENE.world.grid(0.05)
LIDAR = Lidar(mount=(0.2, 0.0, np.pi))
HOME = tuple(map(float, SCENE.route.poses[0]))
BLANK_POSE = PoseWithCovarianceStamped(header=Header(frame_id="map"))
"""What Nav2's simple commander sends if it is given none."""
OUR_BASE = "-p", "base_frame_id:=base_link"


def touring():
    return drive(SCENE.world, SCENE.route, LIDAR, start_time=1000)


def standing(world=SCENE.world, pose=HOME, start_time=1000):
    return drive(world, Route([0, 60], [pose, pose]), LIDAR, start_time=start_time)


def near(pose, truth, metres=0.1):
    x, y, yaw = between(truth, pose)
    return np.hypot(x, y) < metres and abs(yaw) < metres


def after_a_pause(stand, topic):
    """How many messages have come on a topic, once those on their way are in."""
    time.sleep(0.4)
    return len(stand.heard[topic])


def lifecycle():
    """A manager's whole sequence, in a namespace, with remapping and a simulated clock."""
    settings = "alpha1: 1, transform_tolerance: 0.5, use_sim_time: True"
    Path("nav2.yaml").write_text(f"amcl: {{ros__parameters: {{{settings}}}}}")
    remaps = [
        f for name in ("__ns:=/r1", "/tf:=tf", "/tf_static:=tf_static", "scan:=front") for f in ("-r", name)
    ]
    as_launched = "--params", "nav2.yaml", "--ros-args", "--log-level", "info", "--ros-args", *remaps
    with running(*as_launched, *OUR_BASE, namespace="/r1", scan_topic="front") as stand:
        assert stand.state() == "unconfigured"
        assert not stand.transition("activate")
        assert stand.set("robot_model_type", "hovercraft").successful
        assert not stand.transition("configure")
        assert stand.set("robot_model_type", "nav2_amcl::OmniMotionModel").successful
        stand.serve(GRID)
        assert stand.transition("configure") and stand.state() == "inactive"
        assert stand.transition("activate") and stand.state() == "active"
        stand.wait_until_ready()
        _check_qos(stand)
        assert stand.log().count("ignores alpha1, robot_model_type") == 1

        clock, tour = stand.node.create_publisher(Clock, "/clock", 1), touring()
        stand.drive_until(lambda: stand.heard["corrections"], tour)
        clock.publish(Clock(clock=type(Clock().clock)(sec=1234)))
        samples = list(islice(tour, 30))
        stand.drive(samples)
        scan, odometry, truth = samples[-1]
        stand.wait(lambda: abs(stand.heard["corrections"][-1][1] - scan.time - 0.5) < 1e-6)
        child, _, correction = stand.heard["corrections"][-1]
        assert child == "odom" and near(compose(correction, odometry), truth)
        stand.wait(lambda: abs(stand.poses()[-1][0] - scan.time) < 1e-6)
        assert near(stand.poses()[-1][1], truth)
        assert 0 < stand.heard["amcl_pose"][-1].pose.covariance[35] < 0.01
        assert stand.heard["particle_cloud"][-1].header.frame_id == "map"
        assert stand.status() == "tracking" and stand.diagnostics()["level"] == 0
        drivable = stand.heard["localization_drivable"]
        assert (drivable[0].data, drivable[-1].data) == ("no", "yes")
        assert not stand.set("alpha1", -1.0).successful and not stand.set("min_particles", 9999).successful

        beats = stand.heard["bond"]
        assert all(beat.id == "amcl" and beat.active and beat.heartbeat_timeout == 4 for beat in beats)
        assert max(np.diff(stand.sent_at["bond"])) < 2  # kernels were loaded or compiled meanwhile
        clock.publish(Clock(clock=type(Clock().clock)(sec=1235)))
        stand.wait(lambda: beats[-1].header.stamp.sec in (1234, 1235))
        assert stand.transition("deactivate")
        stand.wait(lambda: not beats[-1].active and stand.status() == "lost" and drivable[-1].data == "no")
        sent = after_a_pause(stand, "corrections"), len(beats)
        stand.drive(islice(tour, 3))
        assert (after_a_pause(stand, "corrections"), len(beats)) == sent

        assert stand.transition("cleanup") and stand.state() == "unconfigured"
        assert stand.transition("configure") and stand.transition("activate")
        stand.wait_until_ready(maps=2)
        stand.drive_until(
            lambda: len(stand.heard["corrections"]) > sent[0], standing(pose=truth, start_time=1100)
        )
        assert near(stand.heard["corrections"][-1][2], truth)
        assert beats[-1].active and beats[-1].instance_id != beats[0].instance_id
        assert stand.transition("active_shutdown") and stand.state() == "finalized"
        stand.wait(lambda: not beats[-1].active)


def _check_qos(stand):
    def qos(look_up, topic):
        (ours,) = stand.wait(
            lambda: [end.qos_profile for end in look_up(f"/r1/{topic}") if end.node_name == "amcl"]
        )
        return (
            ours.reliability == ReliabilityPolicy.RELIABLE,
            ours.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )

    inputs, outputs = stand.node.get_subscriptions_info_by_topic, stand.node.get_publishers_info_by_topic
    assert qos(inputs, "map") == qos(inputs, "tf_static") == qos(outputs, "amcl_pose") == (True, True)
    assert qos(inputs, "initialpose") == qos(inputs, "tf") == qos(outputs, "tf") == (True, False)
    assert qos(inputs, "front") == qos(outputs, "particle_cloud") == (False, False)


def at_rest():
    """Initial poses, the services, bad messages, getting lost and new maps."""
    with running("--autostart", "--ros-args", *OUR_BASE) as stand:
        stand.serve(GRID)
        stand.wait_until_ready()
        poses, scans = stand.heard["amcl_pose"], standing()

        def answered(act):
            count = after_a_pause(stand, "amcl_pose")
            act()
            stand.drive_until(lambda: len(poses) > count and stand.status() == "tracking", scans)
            return near(stand.poses()[-1][1], HOME)

        rough = initial_pose(compose(HOME, (0.3, 0, 0)), length=1.01)
        assert answered(lambda: stand.publishers["initialpose"].publish(rough))
        assert answered(lambda: stand.call(SetInitialPose, "set_initial_pose", pose=rough))
        assert answered(lambda: stand.publishers["initialpose"].publish(BLANK_POSE))
        assert answered(lambda: stand.call(Empty, "request_nomotion_update"))
        assert answered(lambda: stand.call(Empty, "reinitialize_global_localization"))

        quiet = after_a_pause(stand, "amcl_pose"), len(stand.heard["corrections"])
        stand.publishers["initialpose"].publish(initial_pose((1, 1, 0), frame="odom"))
        stand.publishers["initialpose"].publish(initial_pose((np.nan, 1, 0)))
        stand.serve(OccupancyGrid(np.zeros((9, 9)), 0.05))
        stand.drive(islice(scans, 10))
        assert int(stand.wait(lambda: (count := stand.diagnostics()["bad messages"]) == "3" and count)) == 3
        assert len(poses) == quiet[0] and len(stand.heard["corrections"]) > quiet[1]
        assert "no obstacles" in stand.log() and "must be in the frame 'map'" in stand.log()

        stand.drive_until(lambda: stand.status() == "lost", _scans_of_another_building(scans))
        stopped = after_a_pause(stand, "corrections"), len(poses)
        stand.drive(islice(_scans_of_another_building(scans), 10))
        assert (after_a_pause(stand, "corrections"), len(poses)) == stopped
        assert stand.diagnostics()["level"] == 2
        assert answered(lambda: None)

        stand.serve(replace(GRID, origin=compose((0.2, 0, 0), GRID.origin)))
        stand.wait_until_ready(maps=2)
        stand.drive_until(lambda: near(stand.poses()[-1][1], compose((0.2, 0, 0), HOME), 0.05), scans)


def _scans_of_another_building(samples):
    other = building(3)
    elsewhere = standing(other.world, other.route.poses[0])
    return (
        (replace(sample.scan, ranges=seen.scan.ranges), sample.odometry)
        for sample, seen in zip(samples, elsewhere)
    )


def saved_pose():
    """The method amcl, which cannot search, goes on from the pose that was saved."""
    settings = [
        "initialize_at_saved_pose:=true",
        "saved_pose_filepath:=pose",
        "method:=amcl",
        "save_pose_rate:=20",
    ]
    with running(
        "--ros-args", *OUR_BASE, *(word for setting in settings for word in ("-p", setting))
    ) as stand:
        stand.serve(GRID)
        assert stand.transition("configure") and not stand.transition("activate")
        write_saved_pose(Path("pose"), "map", 0.0, HOME)
        assert stand.transition("activate")
        stand.wait_until_ready()
        stand.drive_until(lambda: stand.status() == "tracking", standing(start_time=900))
        for sample in islice(touring(), 15):
            stand.drive([sample])
            stand.wait(lambda sample=sample: stand.heard["corrections"][-1][1] > sample.scan.time + 0.99, 60)
        stand.wait(lambda: near(read_saved_pose(Path("pose"), "map"), sample.truth, 0.4))
        assert not near(sample.truth, HOME, 0.8)
        assert 500 <= len(stand.heard["particle_cloud"][-1].particles) <= 2000
        assert "needs no tuning" not in stand.log()


def respawn_in_an_aisle():
    """Closed loop along a bare aisle. Halfway, a thread of the node dies, and a new node takes over."""
    site = bare_aisle()
    robot = Robot(site)

    def localize(robot):
        heard = stand.heard["corrections"]
        count, deadline = len(heard), time.monotonic() + 0.2
        stand.robot.add(robot.scan(), robot.odometry)
        while len(heard) == count and time.monotonic() < deadline:
            time.sleep(0.001)
        while heard:
            robot.transforms.add(*heard.pop(0)[1:])

    fatal = (
        "import pathlib, wayfix.ros.listener as listener, wayfix.cli.main as cli; drain = listener._drain; "
    )
    fatal += "listener._drain = lambda it: 1 / 0 if pathlib.Path('die').exists() else drain(it); cli.main()"
    arguments = "--autostart", "--ros-args", *OUR_BASE, "-p", "save_pose_rate:=20"
    arguments += "-p", "transform_tolerance:=0.5"  # at 1 m/s, the distance that Nav2's defaults give
    with running(*arguments, program=("-c", fatal), status=1) as stand:
        stand.serve(site.grid)
        stand.wait_until_ready()
        stand.call(SetInitialPose, "set_initial_pose", pose=initial_pose(site.start))
        robot.follow(localize, site.waypoints, seconds=32)
        assert 20 < robot.truth[0] < 40
        Path("die").touch()
        stand.process.wait(30)
        assert "listener thread died" in stand.log() and stand.heard["bond"][-1].active
    with running(*arguments) as stand:
        stand.serve(site.grid)
        stand.wait_until_ready()
        stand.publishers["initialpose"].publish(BLANK_POSE)
        assert robot.follow(localize, site.waypoints, seconds=50)
    assert np.hypot(robot.truth[0] - 62, robot.truth[1]) < 0.4
    assert (off_centre := np.abs(np.array(robot.path)[:, 1]).max()) < 0.1, off_centre


def sensors():
    """An IMU is found among others, a pose fix settles like aisles, and a fault is in the diagnostics."""
    scene = aisles()
    with running("--autostart", "--ros-args", *OUR_BASE, "-p", "laser_max_range:=4.0") as stand:
        unmounted, mounted = (stand.node.create_publisher(Imu, topic, 10) for topic in ("imu", "body/imu"))
        fixes = stand.node.create_publisher(PoseWithCovarianceStamped, "pose_fix", 10)
        stand.serve(scene.world.grid(0.05))
        stand.wait_until_ready()
        home = 2.0, 4.0, 0.0

        def with_imus(samples):
            for sample in samples:
                for publisher, frame in ((unmounted, "camera"), (mounted, "base_link")):
                    message = Imu()
                    message.header.frame_id = frame
                    message.header.stamp.sec, message.header.stamp.nanosec = split_stamp(sample.scan.time)
                    publisher.publish(message)
                yield sample

        scans = with_imus(standing(scene.world, home))
        stand.drive_until(lambda: int(stand.latest_diagnostics().get("gyro readings", 0)), scans)
        assert stand.latest_diagnostics()["imu topic"] == "/body/imu" and not stand.heard["corrections"]
        fixes.publish(initial_pose(home))
        sample = stand.drive_until(lambda: stand.heard["corrections"], scans)
        assert near(compose(stand.heard["corrections"][-1][2], sample.odometry), home, 0.3)
        tour = drive(
            scene.world, Route([0, 20], [home, (22, 4, 0)]), LIDAR, start_time=sample.scan.time + 0.1
        )
        frozen = ((replace(each.scan, ranges=sample.scan.ranges), each.odometry) for each in tour)
        stand.drive_until(lambda: "event: scans" in stand.latest_diagnostics(), frozen)


def clouds(on_a_grid):
    """A 3-D lidar on the scans' topic: in a point-cloud map on the ramp, from RViz's start, or in a grid."""
    scene, lidar = two_levels(), CloudLidar(columns=300)
    write_pcd(Path("map.pcd"), scene.survey(3.0))
    scene = replace(scene, path=scene.path[1000:2500] if on_a_grid else scene.path[4500:5500])
    samples = list(drive_in_space(scene, lidar))
    own_map = () if on_a_grid else ("-p", "cloud_map:=map.pcd")
    with running("--autostart", "--ros-args", *OUR_BASE, "-p", "scan_topic:=points", *own_map) as stand:
        points = stand.node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
        stand.publishers |= {"/scan": points, "/points": points}
        truths = {round(each.cloud.time, 3): each.truth for each in samples}
        pairs = [(each.cloud, each.odometry[0].pose) for each in samples]
        x, y, yaw = as_transform(samples[0].truth, "truth").planar()
        if on_a_grid:
            stand.serve(replace(grid := build_map(pairs).grid, origin=(*grid.origin[:2], 0.0)))
            truths = {time: np.linalg.solve(samples[0].truth, truth) for time, truth in truths.items()}
        stand.wait_until_ready()
        time.sleep(0.5)  # the node has just subscribed anew
        if not on_a_grid:
            stand.publishers["initialpose"].publish(initial_pose((x, y, yaw)))
        stand.drive_until(lambda: len(stand.heard["amcl_pose"]) > 8, pairs)
        pose, (child, _, correction) = stand.heard["amcl_pose"][-1], stand.heard["corrections"][-1]
        place, truth = pose.pose.pose.position, truths[round(stamp_of(pose), 3)]
        np.testing.assert_allclose((place.x, place.y, place.z), truth[:3, 3], atol=0.1)
        assert child == "odom" and near(correction, (0, 0, 0) if on_a_grid else (x, y, yaw), 0.5)


def large_map():
    """600 x 200 m at 5 cm."""
    cells = np.full((4000, 12000), -1, np.int8)
    cells[: GRID.cells.shape[0], : GRID.cells.shape[1]] = GRID.cells
    with running("--autostart", "--ros-args", *OUR_BASE) as stand:
        stand.wait(lambda: stand.heard["bond"], 60)
        stand.serve(replace(GRID, cells=cells))
        stand.wait_until_ready()
        stand.drive_until(lambda: stand.status() == "tracking", touring())
        assert max(np.diff(stand.sent_at["bond"])) < 2


def real_bag(data):
    """A TurtleBot 4's recording as it was published, with Nav2's own parameter file and no initial pose."""
    folder = Path(data, "bags", "turtlebot4_olin")
    grid, bag = read_map(folder / "mac_1st_floor_final.yaml"), folder / "macfirst_floor_take_2"
    with running(
        "--autostart", "--ros-args", "--params-file", Path(data, "params/nav2/nav2_params.yaml")
    ) as stand:
        stand.serve(grid)
        stand.wait_until_ready()
        for topic, _, message in Recording(bag).messages(["/scan", "/tf", "/tf_static"]):
            stand.write(topic, 0, typestore("cdr").serialize_cdr(message, message.__msgtype__))
            time.sleep({"/scan": 0.02, "/tf_static": 0.1}.get(topic, 0))
        stand.wait(lambda: stand.status() == "tracking")
        live = dict(stand.poses())
        assert stamp_of(stand.heard["amcl_pose"][-1]) - min(live) > 30

    localizer = Localizer(grid)
    replayed = {
        round(scan.time, 3): localizer.update(scan, odometry).pose for scan, odometry in read_log(bag)
    }
    assert np.mean([near(pose, replayed[round(stamp, 3)], 0.15) for stamp, pose in live.items()]) > 0.95
    assert near(live[min(live)], (6.9, -8.3, np.radians(102)), 0.5)
