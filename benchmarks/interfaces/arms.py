"""Arms: a made-up one of three joints (two for `train`), and NAO's for `calibrate` and `grasp`."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.interfaces import Case, each, minor
from wayfix.arm import DampedLeastSquares, NotReachedError, random_moves, reach, train
from wayfix.formats.moves import read_moves
from wayfix.formats.urdf import read_arm
from wayfix.servo import calibrate, grasp, nao_station
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedNao
from wayfix.sim.grasp.trials import score

SCRATCH = TemporaryDirectory()
JOINT = """<link name="l{at}"/><joint name="j{at}" type="revolute"><parent link="l{on}"/><child link="l{at}"/>
<origin xyz="0.1 0 0.05"/><axis xyz="0 {y} {z}"/>
<limit lower="-2" upper="2" velocity="3" effort="9"/></joint>"""


def urdf(joints):
    """Three joints lead to the hand, l3, and the rest branch off the base."""
    parts = [JOINT.format(at=at + 1, on=at * (at < 3), y=at % 2, z=1 - at % 2) for at in range(joints)]
    path = Path(SCRATCH.name, f"{joints}.urdf")
    path.write_text(f'<robot name="made-up"><link name="l0"/>{"".join(parts)}</robot>')
    return path


@cache
def arm():
    return read_arm(urdf(3))


@cache
def learned():
    return train(random_moves(arm(), seed=1))


def postures(count):
    return np.random.default_rng(count).uniform(arm().lower, arm().upper, (count, 3))


def reading_a_urdf(joints):
    path = urdf(joints)
    return lambda: read_arm(path, "l3")


def reading_a_log(rows):
    """The hand's columns need not fit the joints' to be read."""
    path, time = Path(SCRATCH.name, "log.csv"), np.arange(rows)[:, None] / 100
    columns = [time, np.sin(time * [0.9, 1.3, 1.7, 2.3]), 0.2 * np.cos(time * [0.7, 1.1, 1.9])]
    np.savetxt(path, np.hstack(columns), "%.5f", ",", header="time,a,b,c,d,x,y,z")
    return lambda: read_moves(path)


def training(count):
    moves = random_moves(read_arm(urdf(2)), count, seed=2)
    return lambda: train(moves)


def stepping(make_controller):
    def prepare(count):
        controller, qs, dx, drift = make_controller(), postures(count), np.full(3, 0.001), np.full(3, 0.01)
        return lambda: [controller.step(q, dx, drift) for q in qs]

    return prepare


def reaching(count):
    controller, targets = learned(), [arm().position(q) for q in postures(count)]

    def attempt(target):
        with suppress(NotReachedError):
            reach(arm(), controller, target)

    return lambda: [attempt(target) for target in targets]


def calibrating(count):
    robots = [SimulatedNao(None, noise) for noise in range(count)]
    return lambda: [calibrate(robot, nao_station()) for robot in robots]


def grasping(count):
    def attempt(number):
        station, robot = nao_station(), SimulatedNao(random_pass(number, 0.13, seed=count))
        return score(robot, grasp(robot, DampedLeastSquares(station.arm), station, wait=5))

    return lambda: [attempt(number) for number in range(count)]


CASES = [
    *minor(
        Case("`read_arm`", 100, "joints", reading_a_urdf),
        Case("`read_moves`", 10_000, "rows", reading_a_log),
        Case("`train`", 2000, "moves", training),
        Case(
            "`LearnedController`, `DampedLeastSquares`",
            *(1000, "steps"),
            each(stepping(learned), stepping(lambda: DampedLeastSquares(arm()))),
        ),
        Case("`reach`", 100, "targets", reaching),
    ),
    Case("`calibrate`", 1, "robot", calibrating),
    Case("`grasp`", 1, "attempt", grasping),
]
