import numpy as np
import pytest

from wayfix.geometry.angles import wrap
from wayfix.mapping.graph_distances import GraphDistances
from wayfix.mapping.patches import Patches
from wayfix.mapping.refinement import _pairs
from wayfix.poses.graph import Edges, jacobians, optimize, steps_between
from wayfix.sim.lidar import Lidar, Route, World, box, corridor

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
RING = np.column_stack([10 * np.sin(ANGLES), 10 - 10 * np.cos(ANGLES), wrap(ANGLES)])


def edges(pairs, steps, spread=0.05):
    return Edges(np.array(pairs), np.array(steps, float), np.tile(np.eye(3) / spread**2, (len(pairs), 1, 1)))


def test_jacobians_match_finite_differences():
    poses, pair = np.array([[1, 2, 0.7], [-3, 1, 2.0]]), np.array([[0, 1]])
    nudges = 1e-6 * np.eye(6).reshape(6, 2, 3)
    slopes = [
        (steps_between(poses + nudge, pair) - steps_between(poses - nudge, pair))[0] / 2e-6
        for nudge in nudges
    ]
    assert jacobians(poses, pair)[0] == pytest.approx(np.transpose(slopes), abs=1e-7)


def test_a_misfit_is_shared_evenly_around_a_loop():
    loop = edges([(0, 1), (1, 2), (0, 2)], [(1, 0, 0), (1, 0, 0), (2.3, 0, 0)])
    assert optimize(np.zeros((3, 3)), loop)[:, 0] == pytest.approx([0, 1.1, 2.2])


def test_a_false_closure_loses_its_say():
    pairs = np.column_stack([np.arange(40), np.roll(np.arange(40), -1)])
    ring, false = edges(pairs, steps_between(RING, pairs), 0.01), edges([(5, 25)], [(0, 0, 0)])
    start = RING + np.random.default_rng(0).normal(0, 0.1, RING.shape) * (ANGLES > 0)[:, None]
    assert np.abs(optimize(start, ring, false) - RING)[:, :2].max() < 0.05
    assert np.abs(optimize(start, ring.plus(false)) - RING)[:, :2].max() > 2


def test_later_laps_are_tied_to_the_first_and_to_their_neighbours_only():
    pairs = _pairs(np.tile(RING, (30, 1)), 8.0, np.random.default_rng(0))
    assert pairs[abs(pairs[:, 0] - pairs[:, 1]) > 2, 0].max() < len(RING)
    assert len(np.unique(pairs[pairs[:, 0] < len(RING), 1])) == 30 * len(RING)


def measured(world, truth, guess):
    rng = np.random.default_rng(0)
    scans = [Lidar(range_max=8).scan(world, Route([0, 1], [pose] * 2), 0, 0, rng).beams() for pose in truth]
    return Patches(scans).measure(np.array(guess, float), np.array([[0, 1]]), 0.2)


def test_patches_measure_a_step_to_millimetres():
    truth = [(0, 0, 0), (0.8, 0.3, 0.5)]
    found, shared = measured(World(box(1, 0, 7, 5, 0.3), (0, 0)), truth, [(0, 0, 0), (0.85, 0.26, 0.51)])
    assert found.steps[0] == pytest.approx(truth[1], abs=0.004)
    assert shared[0] > 0.7


def test_patches_claim_nothing_along_a_corridor():
    poses = [(50, 0, 0), (50.5, 0, 0)]
    along, across, _ = measured(corridor().world, poses, poses)[0].information[0].diagonal()
    assert along < 1e-3 * across


def test_ways_back_are_the_shortest_between_closures_too():
    ways = GraphDistances(Edges.along(RING, np.tile(1e6 * np.eye(3), (39, 1, 1))))
    shortcuts = {12: 2, 25: 8, 26: 0, 33: 20}
    for frame in range(40):
        assert ways.back_from(frame) == pytest.approx(ways.within(frame, np.inf)[:frame])
        if frame in shortcuts:
            ways.add(edges([(shortcuts[frame], frame)], [(0.5, 0, 0)], spread=0.001))
    assert ways.back_from(39)[20] == pytest.approx(0.5 + 6 * np.hypot(*RING[1, :2]))
