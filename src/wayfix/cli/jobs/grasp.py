"""Grasp in simulation or on a real NAO, and write the results."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wayfix.arm import Arm, Controller, DampedLeastSquares, nao, random_moves, train
from wayfix.arm.network import ACTIVATIONS
from wayfix.arm.reaching import check_fit
from wayfix.cli.jobs.conclusion import conclude
from wayfix.cli.terminal import note, progress, working
from wayfix.errors import InputError, errors_in
from wayfix.formats.calibrations import read_calibration, write_calibration
from wayfix.formats.cameras import read_camera
from wayfix.formats.controllers import read_controller
from wayfix.formats.tables import write_table
from wayfix.formats.urdf import read_arm
from wayfix.localization.settings import check_choice
from wayfix.report.film import FILMS, film
from wayfix.report.grasping import attempt_sections, calibration_section, result_of, trial_sections
from wayfix.report.outcome import Outcome
from wayfix.servo import Attempt, CalibrationError, HandEyeCalibration, Station, calibrate, grasp, nao_station
from wayfix.sim.grasp.robot import renderer
from wayfix.sim.grasp.trials import Conditions, Trial, TrialSeries
from wayfix.sim.grasp.workcell import Workcell, nao_workcell
from wayfix.vision import detector_named

METHODS = (*ACTIVATIONS, "dls")
TRIALS, CALIBRATION = "trials.csv", "calibration.yaml"
OPTIONAL = (TRIALS, *FILMS, CALIBRATION)


@dataclass(frozen=True)
class ServoOptions:
    """A saved controller or a method, and perhaps a saved calibration."""

    controller_path: Path | None
    method: str | None
    seed: int
    calibration_path: Path | None = None

    def __post_init__(self) -> None:
        if self.controller_path and self.method:
            raise InputError("give --controller or --method, not both")
        if self.method:
            check_choice(self.method, METHODS, "method")

    @property
    def name(self) -> str:
        return self.controller_path.name if self.controller_path else self.method or "relu"

    def controller(self, arm: Arm) -> Controller:
        if self.controller_path:
            saved = read_controller(self.controller_path)
            with errors_in(self.controller_path):
                check_fit(arm, saved)
            return saved
        if self.method == "dls":
            return DampedLeastSquares(arm)
        with working("Training"):
            return train(random_moves(arm, seed=self.seed), self.name, self.seed)

    def calibration(self, station: Station) -> HandEyeCalibration | None:
        if not self.calibration_path:
            return None
        saved = read_calibration(self.calibration_path)
        saved.corrected(station)  # which refuses another arm's
        return saved


class Hardware(NamedTuple):
    """A real NAO's address and, if they are given, its camera's lens and its table's height."""

    address: str
    lens: Path | None
    table: float | None


def read_workcell(urdf: Path, hand: str | None, base: str | None) -> Workcell:
    arm = read_arm(urdf, hand, base)
    with errors_in(urdf):
        return Workcell.around(arm)


def simulate(
    folder: Path,
    servo: ServoOptions,
    conditions: Conditions,
    count: int,
    workcell: Workcell | None = None,
    arm: str = "NAO",
    controller: Controller | None = None,
) -> Outcome:
    """Run the trials. The first, and the first that failed, are filmed and plotted."""
    renderer()  # with no OpenGL, say so before any training
    workcell = workcell or nao_workcell()
    saved = servo.calibration(workcell.station)
    series = TrialSeries(
        controller or servo.controller(workcell.station.arm), conditions, workcell, servo.seed, saved
    )
    rows, shown = [], dict[int, Trial]()
    for number in progress(range(count), "Grasping"):
        trial = series.run(number)
        rows.append(_row(number, trial))
        if number == 0 or (not trial.score.grasped and all(each.score.grasped for each in shown.values())):
            shown[number] = trial
    write_table(folder / TRIALS, list(rows[0]), (row.values() for row in rows))
    if shown[0].calibration and not saved:
        write_calibration(folder / CALIBRATION, shown[0].calibration)
    with working("Filming"):
        film(folder, shown)
    grasped, miss = sum(row["grasped"] for row in rows), np.median([row["miss"] for row in rows])
    at = f"at {conditions.speed:g} m/s" if conditions.speed else "at rest"
    calibrated = (
        f"calibrated in {series.calibration_time:.1f} s" if conditions.calibrate else "not calibrated"
    )
    calibrated = "with a saved calibration" if saved else calibrated
    facts: dict[str, object] = {
        "Simulated": f"{arm}, to link {workcell.station.arm.hand}",
        "Grasped": f"{grasped} of {count} {at}",
        "Median miss": f"{1000 * miss:.1f} mm",
        "Camera": f"{math.degrees(conditions.camera_error):.2g}° off, {calibrated}",
        "Controller": servo.name if conditions.predict else f"{servo.name}, without prediction",
        "Detector": f"{conditions.detector}, in {'grey' if conditions.grey else 'colour'}",
    }
    summary = {"trials": count, "grasped": grasped, "median_miss": miss, "controller": servo.name}
    summary |= vars(conditions) | {"seed": servo.seed, "simulated": True, "arm": arm}
    summary["calibration_time"] = series.calibration_time or None
    failures = Counter(result_of(row) for row in rows if not row["grasped"]).most_common(3)
    verdict = f"In simulation, {arm} grasped {grasped} of {count} objects {at}."
    verdict += "".join(f" In {times}, {reason}." for reason, times in failures)
    outcome = Outcome(facts, "" if grasped else verdict, verdict)
    return conclude(folder, "Grasping, in simulation", summary, outcome, trial_sections(shown, rows))


def _row(number: int, trial: Trial) -> dict[str, Any]:
    moving, score = trial.moving, trial.score
    return {
        "trial": number,
        **{name: getattr(moving, name) for name in ("path", "side", "shape", "speed")},
        "size": round(moving.size, 4),
        "colour": "#" + bytes(round(255 * channel) for channel in moving.colour).hex(),
        **{name: round(value, 5) for name, value in vars(score).items()},
        "grasped": int(score.grasped),
        "stopped": trial.attempt.stopped,
    }


def grasp_for_real(folder: Path, servo: ServoOptions, conditions: Conditions, hardware: Hardware) -> Outcome:
    """One attempt. Only the hand's encoder says whether it holds the target, so `grasped` is null."""
    from wayfix.nao.link import naoqi_url
    from wayfix.nao.naoqi import connect

    url = naoqi_url(hardware.address)
    station = nao_station() if hardware.table is None else nao_station(hardware.table)
    lens = read_camera(hardware.lens, nao.IMAGE_SIZE) if hardware.lens else None
    calibration, detector = servo.calibration(station), detector_named(conditions.detector, servo.seed)
    controller = servo.controller(station.arm)
    with connect(url, lens) as robot:
        try:
            if conditions.calibrate and not calibration:
                note("Calibrating: keep clear of the arm, and keep everything in view still.")
                write_calibration(folder / CALIBRATION, calibration := calibrate(robot, station))
            note("Ready: send a target past, or put one down.")
            attempt = grasp(
                robot,
                controller,
                station,
                calibration=calibration,
                detector=detector,
                predict=conditions.predict,
            )
        except CalibrationError as error:
            attempt = Attempt((), f"calibration failed: {error}")
    facts: dict[str, object] = {"Result": attempt.stopped or "closed and lifted", "Controller": servo.name}
    summary = {"trials": 1, "grasped": None, "holding": attempt.holding, "stopped": attempt.stopped}
    summary |= {"controller": servo.name, "seed": servo.seed, "simulated": False}
    failure = attempt.stopped and f"The attempt failed: {attempt.stopped}."
    outcome = Outcome(facts, failure, "The hand closed and lifted, and something keeps its fingers apart.")
    sections = attempt_sections("The attempt", attempt, station.arm.names)
    sections += [calibration_section(calibration, robot.camera)] if calibration else []
    return conclude(folder, "Grasping with a real NAO", summary, outcome, sections)
