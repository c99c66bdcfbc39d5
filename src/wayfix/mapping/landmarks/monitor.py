"""The status of EKF-SLAM and of FastSLAM."""

from wayfix.arrays import Array
from wayfix.landmarks.contracts import SLAM_LIMITS
from wayfix.poses.estimate import Estimate
from wayfix.poses.integrity import IntegrityMonitor

MEMORY = 0.95
"""The share that fit is a running mean of some 20 moments."""


class SlamMonitor:
    """Judges a pose by whether most readings have lately fitted the map."""

    def __init__(self) -> None:
        self._share, self._monitor = 1.0, IntegrityMonitor(SLAM_LIMITS)

    def estimate(self, pose: Array, covariance: Array) -> Estimate:
        status = self._monitor.judge(1.0, self._share > 0.5, covariance)
        return Estimate(pose, covariance, status, reason=self._monitor.reason)

    def note(self, explained: bool) -> bool:
        """Count whether one moment's readings fitted, and hand that back."""
        self._share += (1 - MEMORY) * (explained - self._share)
        return explained
