"""What the sensors' checks have found, as events that say what to mend."""

import math

import numpy as np

from wayfix.lidar.scan import Scan
from wayfix.odometry.calibration import Calibration
from wayfix.odometry.motion import ScanMotion
from wayfix.odometry.sweep import stated_time
from wayfix.poses.algebra import new_evidence
from wayfix.poses.events import EventLog

SLIPPED = 0.3
"""Metres or radians by which the wheels must have gone wrong to be worth an event."""
WORTH_AN_EVENT = 0.03, 0.04, 0.04, math.radians(1)
"""Seconds of delay, and metres and radians of the mount's error."""


class Findings:
    """`doubt` says that a fault was corrected by a guess, so that no pose is to be trusted."""

    def __init__(self) -> None:
        self.log, self._mirrored, self._backward, self._guessed = EventLog(), False, False, False
        self._late = self._bent = self.wheels_failed = False
        self._since, self._scans = math.nan, 0
        self._wheels = self._lidar = self._apart = 0.0

    @property
    def doubt(self) -> bool:
        return self._backward or self._guessed

    def restarted(self) -> "Findings":
        """With the faults of the mount, and no events."""
        fresh = Findings()
        fresh._mirrored, fresh._backward, fresh._guessed = self._mirrored, self._backward, self._guessed
        return fresh

    def wheels_jumped(self, time: float) -> None:
        self.log.add(time, "odometry", "The odometry jumped or was reset. That step was left out.")

    def mirrored(self, mirrored: bool, certain: bool) -> None:
        self._mirrored, self._guessed = mirrored, mirrored and not certain

    def turned(self, backward: bool) -> None:
        self._backward = backward

    def observe(self, motion: ScanMotion, wheels_aside: bool, gyro_aside: bool) -> None:
        """Note which sensors are set aside at this scan."""
        time, report = motion.time, self.log.report
        frozen = "The lidar repeats its ranges while the robot moves: its driver has hung."
        report(f"scans {motion.scan.lidar}", time, "scans", frozen if motion.fault == "scans" else "")
        gyro = "The gyro disagrees with the other sensors and is set aside. Check its frame and its units."
        report("gyro", time, "odometry", gyro if gyro_aside else "")
        wheels, _, lidar = motion.sources
        if not wheels_aside:
            self._since, self._scans, self._wheels, self._lidar, self._apart = time, 0, 0.0, 0.0, 0.0
            self.wheels_failed = False
            report("wheels", time, "odometry", "")
            return
        if wheels and lidar and motion.continuity == "confirmed":
            self._wheels, self._lidar = self._wheels + new_evidence(wheels), self._lidar + new_evidence(lidar)
            self._apart += new_evidence(tuple(a - b for a, b in zip(wheels, lidar)))
            self._scans += 1
        less, more = sorted((self._wheels, self._lidar))
        least = SLIPPED if less < more / 3 else 3 * SLIPPED  # a delay that is yet to be learned does less
        self.wheels_failed = self._scans > 2 and self._apart > max(least, more / 2)
        report("wheels", time, "odometry", self._wheel_fault() if self.wheels_failed else "", self._since)

    def _wheel_fault(self) -> str:
        if self._wheels < self._lidar / 3:
            return "The wheels stand while the lidar moves: the robot is pushed, or its odometry has hung."
        if self._lidar < self._wheels / 3:
            return "The wheels turn while the lidar sees no motion: they are spinning."
        return "The wheels report another motion than the lidar sees, and are set aside."

    def calibrated(self, time: float, calibration: Calibration, sweep: tuple[Scan, float] | None) -> None:
        """Say what has been learned, where that is surely far from what is stated. Each is one event."""
        delay, x, y, yaw = calibration.applied or (0.0, 0.0, 0.0, 0.0)
        if calibration.applied:
            far = np.abs(calibration.applied) > np.maximum(
                WORTH_AN_EVENT, 3 * np.sqrt(calibration.applied_variances)
            )
            self._late, self._bent = self._late or far[0], self._bent or far[1:].any()
        if self._late and delay:
            late = (
                f"The scans' stamps are {1e3 * abs(delay):.0f} ms {'late' if delay > 0 else 'early'} against "
            )
            late += (
                f"the odometry. That is corrected; add {-delay:+.3f} s to the stamps in the lidar's driver."
            )
            self.log.report("delay", time, "clock", late)
        if sweep and abs(abs(sweep[1]) - abs(stated_time(sweep[0]))) > WORTH_AN_EVENT[0]:
            seconds, stated = abs(sweep[1]), abs(stated_time(sweep[0]))
            short = (
                f"A sweep takes {1e3 * seconds:.0f} ms, and its driver states {1e3 * stated:.0f}. That is "
            )
            short += f"corrected; set time_increment to {seconds / len(sweep[0].ranges):.3g}."
            self.log.report("sweep", time, "clock", short)
        if self._bent and (x or y or yaw):
            self.log.report("mount", time, "mount", self._mount_fault(calibration, x, y, yaw))
        mirror = "The scans turn against the robot: the lidar is upside down, or its angles are negated. "
        mirror += (
            "Or the wheels' left and right are swapped, so no pose is trusted. "
            if self._guessed
            else "That is corrected. "
        )
        mirror += "Give the lidar a roll of 180° in the URDF, or invert the scan in its driver."
        self.log.report("mirror", time, "mount", mirror if self._mirrored else "")

    def _mount_fault(self, calibration: Calibration, x: float, y: float, yaw: float) -> str:
        stated = calibration.mount
        fits = (
            f"--mount {stated[0] + x:.3f},{stated[1] + y:.3f},{math.remainder(stated[2] + yaw, math.tau):.3f}"
        )
        if self._backward:
            return (
                "The lidar moves backward when the wheels drive ahead, so no pose is trusted. "
                f"Either it is turned by 180° in its mount, and {fits} fits, "
                "or the odometry has the wrong sign."
            )
        return (
            f"The lidar is {100 * math.hypot(x, y):.0f} cm and {abs(math.degrees(yaw)):.1f}° from its "
            f"stated mount. That is corrected; put the x, y and yaw of {fits} in the URDF."
        )
