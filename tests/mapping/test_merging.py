from dataclasses import replace

import numpy as np
import pytest

from tests.mapping.logs import ROOMS, afresh, rmse, simulate
from wayfix.geometry.planar import compose
from wayfix.mapping.slam import build_map
from wayfix.sim.lidar import Kidnap, Route, Scene, box, building


def starts(mapping):
    return sorted(round(part.start) for each in (mapping, *mapping.others) for part in each.parts)


def test_logs_with_no_common_frame_or_clock_merge_in_any_order():
    log, truth = simulate(ROOMS)
    cuts = [slice(55, None), slice(0, 40), slice(20, 70)]
    mapping = build_map(*(afresh(log[cut], 100.0) for cut in cuts), particles=2)
    assert (mapping.fault, mapping.others, [part.log for part in mapping.parts]) == ("", (), [0, 1, 2])
    assert rmse(mapping.poses, np.vstack([truth[cut] for cut in cuts])) < 0.02
    assert mapping.poses[0, :2] == pytest.approx(0, abs=1e-6)


def test_two_recordings_in_one_log_become_one_map_though_the_furniture_moved():
    (first, truth), (second, _) = simulate(ROOMS), simulate(ROOMS.rearranged(0.4), people=4)
    mapping = build_map(first + afresh(second[20:], 900.0), particles=2)
    assert (mapping.fault, mapping.others, "clock" in mapping.parts[1].cause) == ("", (), True)
    assert rmse(mapping.poses, np.vstack([truth, truth[20:]])) < 0.03


def test_a_kidnapping_starts_a_new_part():
    log, truth = simulate(ROOMS, kidnap=Kidnap(8, 12))
    mapping = build_map(log, particles=2)
    assert starts(mapping) == [0, 8]
    for each in (mapping, *mapping.others):
        assert (each.fault, rmse(each.poses, truth[np.rint(each.times * 3).astype(int)]) < 0.03) == ("", True)


def test_a_ride_in_a_lift_gives_a_map_of_each_floor_and_its_time():
    upstairs = building(8, 3, 2, visits=3)
    route = upstairs.route
    waits = Route(np.r_[0, 6 + route.times], np.vstack([route.poses[0], route.poses]))
    (first, _), (second, _) = simulate(ROOMS), simulate(replace(upstairs, route=waits))
    ride, left_at = first[-1][0].time + 1 / 3, first[-1][1]
    second = [(scan, compose(left_at, odometry)) for scan, odometry in afresh(second, ride)]
    mapping = build_map(first + second, particles=2)
    (other,) = mapping.others
    assert (mapping.fault, other.fault, starts(mapping)) == ("", "", [0, round(ride)])
    assert "lift" in mapping.parts[0].cause + other.parts[0].cause
    assert "too little" in other.apart


def test_a_part_that_fits_both_ways_round_a_hall_stays_apart():
    hall = Scene(box(0, 0, 14, 8), (), Route.through([(-4, -2), (4, -2), (4, 2)]))
    log, _ = simulate(hall)
    (other,) = build_map(log, afresh(log[5:], 0.0), particles=2).others
    assert "more than one place" in other.apart
