"""Victoria Park (Guivant and Nebot 2001): the car's own logs, iSAM's sightings of trees, or both.

Estimates are of the rear axle, and are scored at the laser, 3.78 m ahead. iSAM's file has no clock, so each
sighting is timed by when the car had come as far. Without the car's log, its steps are taken to be 0.2135 s
apart. In the laser's scans, a tree is anything within 30 m and under 1.2 m across that stands clear of its
background.
"""

import math
import zlib
from pathlib import Path

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.landmarks.robot import RobotModels
from wayfix.formats.landmarks.run import Run, odometry_of, required, sightings_of
from wayfix.formats.tables import Table, read_table
from wayfix.formats.trajectories import Trajectory
from wayfix.geometry.angles import TURN
from wayfix.geometry.planar import IDENTITY
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.inputs import within_span
from wayfix.landmarks.sensor import RangeBearing, SensorErrors
from wayfix.landmarks.trunks import trunks
from wayfix.wheels.steering import Steering

TREES, SCANS, WHEELS, GPS = "victoriaPark.txt", "aa3_lsr2.mat", "aa3_dr.mat", "aa3_gpsx.mat"
CAR = Steering(wheelbase=2.83, encoder=0.76)
LASER = (3.78, 0.5, 0.0)
"""The laser's mount. The GPS follows this point, and iSAM gives the trees from the rear axle."""
SCAN_SECONDS = 0.2135
BEARINGS = np.linspace(-np.pi / 2, np.pi / 2, 361)
RANGE_BITS, NO_RETURN = 0x1FFF, 80.0
"""The bits of a laser's word that hold centimetres, and the metres from which that means no return."""
STRAY_FIX = 50.0
"""Metres: the car drives 1 between two fixes."""
SAME_DRIVE = 0.01
"""The share by which two logs of one drive may differ in length."""
MOST_NUMBERS = 6_000_000
"""In one MATLAB file, which may be compressed a thousandfold. The laser's has under half as many."""


def read_scans(folder: Path, files: dict[str, Path]) -> Run:
    """The run as it was recorded. Its trees are found in the laser's scans, and have no identities."""
    odometry, glitches = _read_wheels(required(folder, files, WHEELS))
    milliseconds, words = _read_matlab(files[SCANS], TLsr=1, LASER=len(BEARINGS))
    ranges = (np.nan_to_num(words).astype(int) & RANGE_BITS) / 100
    seen = trunks(milliseconds[:, 0] / 1000, np.where(ranges < NO_RETURN, ranges, np.inf), BEARINGS)
    return Run(
        odometry,
        within_span(seen, odometry),
        robot=RobotModels(sensor=RangeBearing(SensorErrors(*LASER))),
        truth=_read_gps(files[GPS]) if GPS in files else None,
        truth_mount=LASER,
        files=tuple(files[name] for name in (SCANS, WHEELS, GPS) if name in files),
        notes=tuple(glitches),
    )


def read_trees(files: dict[str, Path]) -> Run:
    """The run by iSAM. Its copy has no clock, so each pose is timed by when the car had come as far."""
    table = read_table(files[TREES.lower()])
    kinds, values = np.array(table.text(0)), table.numbers(1, 2, 3, 4, 5)
    moves, trees = values[kinds == "ODOMETRY"], values[kinds == "LANDMARK"]
    _check_chain(table, kinds, values)
    turns = moves[:, 4]
    distances = np.copysign(np.hypot(moves[:, 2], moves[:, 3]), moves[:, 2]) / np.sinc(turns / TURN)
    truth = None
    if WHEELS in files:
        odometry, glitches = _read_wheels(files[WHEELS])
        times = _when_reached(files[WHEELS], odometry, distances)
        truth = _read_gps(files[GPS]) if GPS in files else None
    else:
        times = np.arange(len(moves) + 1) * SCAN_SECONDS
        rates = np.vstack([np.column_stack([distances, turns]) / SCAN_SECONDS, (0.0, 0.0)])
        odometry, glitches = odometry_of(table.path, np.column_stack([times, rates]))
    seen_at = times[np.cumsum(kinds == "ODOMETRY")[kinds == "LANDMARK"]]
    rows = np.column_stack([seen_at, *sight(IDENTITY, trees[:, 2:4].T), trees[:, 1]])
    sightings, notes = sightings_of(table, rows, odometry)
    inputs = tuple(files[name] for name in (TREES.lower(), WHEELS, GPS) if name in files)
    return Run(odometry, sightings, truth=truth, truth_mount=LASER, files=inputs, notes=(*glitches, *notes))


def _check_chain(table: Table, kinds: Array, values: Array) -> None:
    """Every line must start from the pose that the last ODOMETRY line reached."""
    moving = kinds == "ODOMETRY"
    poses = np.concatenate([values[:1, 0], values[moving, 1]])
    wrong = (values[:, 0] != poses[np.cumsum(moving) - moving]) | ~(moving | (kinds == "LANDMARK"))
    if wrong.any():
        raise InputError(
            f"{table.place(int(wrong.argmax()))}: expected ODOMETRY or LANDMARK from the latest pose"
        )


def _when_reached(path: Path, odometry: Array, distances: Array) -> Array:
    driven = np.cumsum([0, *np.diff(odometry[:, 0]) * odometry[:-1, 1]])
    reached = np.cumsum([0, *distances])
    if reached[-1] > (1 + SAME_DRIVE) * driven[-1]:
        raise InputError(
            f"{path} covers {driven[-1]:.0f} m, and {TREES} {reached[-1]:.0f} m: it is another drive"
        )
    return np.interp(reached, np.maximum.accumulate(driven), odometry[:, 0]).round(3)


def _read_wheels(path: Path) -> tuple[Array, list[str]]:
    milliseconds, speeds, angles = _read_matlab(path, time=1, speed=1, steering=1)
    return odometry_of(path, np.hstack([milliseconds / 1000, *CAR.velocities(speeds, angles)]))


def _read_gps(path: Path) -> Trajectory:
    """Positions with no heading, less any fix that is far from both of its neighbours."""
    milliseconds, east, north = np.hstack(_read_matlab(path, timeGps=1, Lo_m=1, La_m=1)).T
    leaps = np.pad(np.hypot(np.diff(east), np.diff(north)) > STRAY_FIX, 1)
    kept = ~(leaps[:-1] & leaps[1:])
    return Trajectory(milliseconds[kept] / 1000, np.column_stack([east, north, np.nan * east])[kept])


def _read_matlab(path: Path, **widths: int) -> list[Array]:
    """These variables, as tables of one length with so many columns each."""
    from scipy.io.matlab import MatReadError, loadmat, whosmat

    wrong = InputError(f"{path} is not Victoria Park's MATLAB 5 file of {', '.join(widths)}: fetch it again")
    try:
        if sum(math.prod(shape) for _, shape, _ in whosmat(path)) > MOST_NUMBERS:
            raise wrong
        variables = loadmat(path, variable_names=list(widths))
        tables = [np.array(variables[name], np.float64) for name in widths]
    except (MatReadError, zlib.error, LookupError, ValueError, TypeError, OSError, NotImplementedError):
        raise wrong from None
    tables = [table.reshape(-1, 1) if width == 1 else table for table, width in zip(tables, widths.values())]
    length = len(tables[0])
    if not length or [table.shape for table in tables] != [(length, width) for width in widths.values()]:
        raise wrong
    return tables
