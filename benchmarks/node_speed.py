"""The ROS 2 node.

`wayfix node` runs as a process of its own, over Fast DDS on loopback. Another process publishes a simulated
40 Hz, 1,080-beam lidar and odometry at 100 Hz, in real time, for 25 s. With the default `update_period`,
about ten scans a second are localized, and all are answered. Latency runs from just before a scan is
published until the middleware's stamp on the node's transform, so it includes the scan's delivery. The share
of a core is the node's whole process. To be lost, the node gets 6 s of scans of another building. The cost of
`/clock` is the idle node's share with it, less that without it, over 4 s each.
"""

import json
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Figure, UnavailableError, duration, figures
from benchmarks.replay import BEGINS, GRID, RATE, Tour, send
from tests.ros.sandbox import obstacle, run_in_ros
from wayfix.lidar.scan import Scan
from wayfix.sim.lidar import building

SETTLING, TRACKING, LOST, IDLE = 2, 25, 6, 4
"""Seconds of each phase."""
NODE = "--autostart", "--ros-args", "-p", "base_frame_id:=base_link"


def in_ros(module: str, function: str, timeout: float = 400) -> Any:
    """What a function prints as JSON, when it is run under ROS's Python."""
    if reason := obstacle():
        raise UnavailableError(reason)
    finished = run_in_ros(module, function, timeout=timeout)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return json.loads(finished.stdout)


def _cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _play(stand: Any, events: list[tuple[float, Any]]) -> tuple[dict[int, float], float]:
    """Publish in real time. Returns when each scan left, by its row, and the node's share of a core."""
    sent, began, used = {}, time.perf_counter(), _cpu_seconds(stand.process.pid)
    for due, event in events:
        time.sleep(max(due - events[0][0] - (time.perf_counter() - began), 0))
        send(stand.robot, due, event)
        if isinstance(event, Scan):
            sent[round((event.time - BEGINS) * RATE)] = stand.last_sent
    return sent, (_cpu_seconds(stand.process.pid) - used) / (time.perf_counter() - began)


def _clock_share(stand: Any) -> float:
    """What a /clock at 1 kHz adds to the node's share of a core."""
    from rosgraph_msgs.msg import Clock

    publisher, message, shares = stand.node.create_publisher(Clock, "/clock", 1), Clock(), []
    stand.wait(publisher.get_subscription_count)
    for ticking in (False, True):
        began, used = time.perf_counter(), _cpu_seconds(stand.process.pid)
        for tick in range(IDLE * 1000):
            time.sleep(max(tick / 1000 - (time.perf_counter() - began), 0))
            if ticking:
                message.clock.sec, message.clock.nanosec = divmod(tick * 10**6, 10**9)
                publisher.publish(message)
        shares.append((_cpu_seconds(stand.process.pid) - used) / (time.perf_counter() - began))
    return shares[1] - shares[0]


def _elsewhere(event: Any, other: Any) -> Any:
    if not isinstance(event, Scan):
        return event
    x, y, yaw = other.route.at(event.time % LOST + np.zeros(1080))
    return replace(event, ranges=other.world.cast(x, y, yaw + event.angle_increment * np.arange(1080)))


def drive_the_node() -> None:
    """Runs under ROS's Python."""
    from tests.ros.stand import running

    total, other = SETTLING + TRACKING + LOST, building(3)
    events = list(Tour(total).events(total * RATE))
    cuts = np.searchsorted([due for due, _ in events], [BEGINS + SETTLING, BEGINS + SETTLING + TRACKING])
    lost = [(due, _elsewhere(event, other)) for due, event in events[cuts[1] :]]
    with running(*NODE, "-p", "use_sim_time:=true", listen=[]) as stand:  # which also fills Numba's cache
        stand.serve(GRID)
        stand.wait_until_ready()
        clock_share = _clock_share(stand)
    began = time.perf_counter()
    with running(*NODE, listen=["localization_status"]) as stand:
        stand.serve(GRID)
        stand.wait_until_ready()
        start_up = time.perf_counter() - began
        _play(stand, events[: cuts[0]])
        sent, tracking_share = _play(stand, events[cuts[0] : cuts[1]])
        _, lost_share = _play(stand, lost)
    rows = [round((stamp - 1 - BEGINS) * RATE) for _, stamp, _ in stand.heard["corrections"]]
    answered = dict(zip(rows, stand.sent_at["corrections"]))
    latencies = [answered[row] - sent[row] for row in sent if row in answered]
    print(json.dumps([latencies, len(sent), tracking_share, lost_share, clock_share, start_up]))


def measure() -> str:
    latencies, scans, tracking, lost, clock, start_up = in_ros(__name__, "drive_the_node")
    median, worst = np.quantile(latencies, [0.5, 0.99])
    return figures(
        [
            Figure("From the command to ready on a map, with kernels cached", duration(start_up)),
            Figure("Scan to transform, median", duration(median)),
            Figure("Scan to transform, 99th percentile", duration(worst), target="5 ms", met=worst < 5e-3),
            Figure("Scans answered with a transform", f"{len(latencies):,} of {scans:,}"),
            Figure("Share of a core, tracking", f"{tracking:.1%}", target="5.5%", met=tracking < 0.055),
            Figure("Share of a core, lost", f"{lost:.1%}"),
            Figure("Added by a 1 kHz `/clock`", f"{clock:.1%}", target="3%", met=clock < 0.03),
        ]
    )
