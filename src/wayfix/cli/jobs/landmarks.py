"""Localize or map a run among landmarks, from files to results."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.terminal import note, working
from wayfix.errors import InputError
from wayfix.evaluation.landmark_error import LandmarkErrors, score
from wayfix.evaluation.pose_error import root_mean_square
from wayfix.formats.landmarks import Run, read_run
from wayfix.formats.landmarks.robot import describe, write_robot
from wayfix.formats.landmarks.tables import LANDMARKS, ROBOT, write_landmarks
from wayfix.formats.trajectories import write_estimates
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.landmarks.solver import Solution
from wayfix.localization import landmarks as localization
from wayfix.localization.settings import check_choice
from wayfix.mapping import landmarks as mapping
from wayfix.poses.estimate import STATUSES
from wayfix.report.curves import error_facts
from wayfix.report.landmarks import landmark_sections
from wayfix.report.outcome import Outcome

METHODS = ("default", *localization.METHODS, "slam", *mapping.METHODS)
PARTICLE_METHODS = ("particle", "fastslam1", "fastslam2")
OPTIONAL = (ROBOT, LANDMARKS)
"""The results that only some runs write."""


@dataclass(frozen=True)
class LandmarksRequest:
    """The arguments of `wayfix landmarks`."""

    data: Path
    robot: int | None = None
    method: str = "default"
    start: Pose | None = None
    seed: int = 0
    identities: bool = True
    learn: bool = True
    particles: int | None = None


def estimate(request: LandmarksRequest, folder: Path, inputs: list[Path | None]) -> Outcome:
    """Write the results into `folder`, and add each file that was read to `inputs`."""
    check_choice(request.method, METHODS, "method")
    run = read_run(request.data, request.robot)
    inputs += run.files
    if request.particles is not None and request.method not in PARTICLE_METHODS:
        note(f"The {request.method} method has no use for --particles.")
    with working("Solving"):
        solution, mapped = solve(run, request)
    errors = score(run, solution, mapped)
    robot = replace(run.robot, wheels=solution.wheels, sensor=solution.sensor)
    summary = _summary(request, solution, errors) | {"mapped": mapped, "notes": run.notes} | describe(robot)

    write_estimates(folder, solution.times, solution.poses, solution.covariances, solution.statuses)
    if summary["tracking"] and request.learn:
        write_robot(folder / ROBOT, robot)
    if summary["tracking"] and mapped:
        write_landmarks(folder / LANDMARKS, solution.landmarks)
    title = f"{'Mapping' if mapped else 'Localizing'} {summary['data']}"
    title += f", robot {request.robot}" if request.robot else ""
    outcome = Outcome(_facts(summary), "" if summary["tracking"] else _why_not(summary), _verdict(summary))
    return conclude(folder, title, summary, outcome, landmark_sections(solution, errors, request.learn))


def solve(run: Run, request: LandmarksRequest) -> tuple[Solution, bool]:
    """The solution, and whether it mapped the landmarks. The run's truth goes no further than here."""
    sightings = run.sightings if request.identities else run.sightings.anonymous()
    method = None if request.method in ("default", "slam") else request.method
    settings: dict[str, Any] = {
        "wheels": run.robot.wheels,
        "sensor": run.robot.sensor,
        "learn": request.learn,
        "particles": request.particles,
        "seed": request.seed,
    }
    if run.landmarks is not None and request.method in ("default", *localization.METHODS):
        found = localization.localize(
            run.landmarks, run.odometry, sightings, request.start, method, **settings
        )
        return found, False
    if method in localization.METHODS:
        raise InputError(
            f"{request.data} has no map of landmarks, which {method} needs: add {LANDMARKS} to a CSV run "
            f"or Landmark_Groundtruth.dat to a UTIAS set, or choose slam, {', '.join(mapping.METHODS)}"
        )
    return mapping.build_map(run.odometry, sightings, request.start or IDENTITY, method, **settings), True


def _summary(request: LandmarksRequest, solution: Solution, errors: LandmarkErrors) -> dict[str, Any]:
    return {
        **vars(request),
        "data": request.data.resolve().name,
        "duration": np.ptp(solution.times),
        "sightings": len(solution.sightings),
        "outliers": np.count_nonzero(~solution.explained),
        "landmarks": len(solution.landmarks),
        **{status: np.count_nonzero(solution.statuses == status) for status in STATUSES},
        "position_error": _spread(errors.position),
        "landmark_error": _spread(errors.landmarks),
    }


def _spread(errors: Array) -> dict[str, float] | None:
    if not np.isfinite(errors).any():
        return None
    return {"rmse": root_mean_square(errors), "median": np.nanmedian(errors), "max": np.nanmax(errors)}


def _facts(summary: dict[str, Any]) -> dict[str, object]:
    facts: dict[str, object] = {
        "Sightings": "{sightings:,} in {duration:,.0f} s, {outliers:,} unexplained".format(**summary),
        "Landmarks": f"{summary['landmarks']:,} {'mapped' if summary['mapped'] else 'given'}",
        "Method": summary["method"],
        "Status": ", ".join(f"{summary[status]:,} {status}" for status in STATUSES if summary[status]),
    }
    for name, key in (("Error", "position_error"), ("Landmark error", "landmark_error")):
        if error := error_facts(summary[key]):
            facts[name] = f"{error['Error']}{', after alignment' if summary['mapped'] else ''}"
    if summary["learn"] and summary["tracking"]:
        wheels = "speed x {speed_scale:.3f}, turns x {turn_scale:.3f}, latency {latency:.2f} s"
        sensor = "range x {range_scale:.3f}, depth {depth:.2f}, yaw {yaw:.3f} rad"
        facts["Learned wheels"] = wheels.format(**summary["wheels"])
        facts["Learned sensor"] = sensor.format(**summary["sensor"])
    return facts


def _verdict(summary: dict[str, Any]) -> str:
    share = summary["tracking"] / max(sum(summary[status] for status in STATUSES), 1)
    done = "Mapped" if summary["mapped"] else "Localized among"
    return f"{done} {summary['landmarks']:,} landmarks, tracking in {int(1000 * share) / 10:g}% of rows."


def _why_not(summary: dict[str, Any]) -> str:
    if not summary["sightings"]:
        return "No answer: the run has no usable sighting of a landmark."
    if summary["ambiguous"] and not summary["mapped"]:
        return "Never localized: several poses fit the sightings equally well. Give --start, or a longer run."
    what = (
        "No map: the sightings and the odometry disagree"
        if summary["mapped"]
        else "Never localized: the sightings fit nowhere in the map"
    )
    return f"{what}. Check that angles are positive to the left, and the sensor's mount in {ROBOT}."
