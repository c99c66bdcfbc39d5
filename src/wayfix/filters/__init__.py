"""Beliefs, the model contracts and every filter. Knows no robot."""

# ruff: noqa: F401

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wayfix.filters.canonical import Information
    from wayfix.filters.consistency import Innovation, chi_square_bounds, nees
    from wayfix.filters.discrete.filters import DiscreteBayesFilter, HistogramFilter
    from wayfix.filters.discrete.histogram import Cells, Histogram
    from wayfix.filters.gaussian import Belief, Gaussian
    from wayfix.filters.gaussian_sum import GaussianSumFilter
    from wayfix.filters.information import ExtendedInformationFilter, InformationFilter
    from wayfix.filters.kalman import ExtendedKalmanFilter, KalmanFilter, UnscentedKalmanFilter
    from wayfix.filters.kinematics import constant_acceleration, constant_velocity
    from wayfix.filters.learning import Fit, expectation_maximization
    from wayfix.filters.manifolds import Manifold
    from wayfix.filters.mixture import GaussianMixture
    from wayfix.filters.motions import LinearMotion, Motion
    from wayfix.filters.multiple_models import InteractingMultipleModels
    from wayfix.filters.particles import ParticleFilter, Particles
    from wayfix.filters.sensors import LinearSensor, Sensor
    from wayfix.filters.sequences.history import History
    from wayfix.filters.timeline import Timeline
    from wayfix.filters.tuning import learn_noise

# Imported on first use, so that a command pays only for the filters that it runs.
_MODULES = {
    "canonical": ["Information"],
    "consistency": ["Innovation", "chi_square_bounds", "nees"],
    "discrete.filters": ["DiscreteBayesFilter", "HistogramFilter"],
    "discrete.histogram": ["Cells", "Histogram"],
    "gaussian": ["Belief", "Gaussian"],
    "gaussian_sum": ["GaussianSumFilter"],
    "information": ["ExtendedInformationFilter", "InformationFilter"],
    "kalman": ["ExtendedKalmanFilter", "KalmanFilter", "UnscentedKalmanFilter"],
    "kinematics": ["constant_acceleration", "constant_velocity"],
    "learning": ["Fit", "expectation_maximization"],
    "manifolds": ["Manifold"],
    "mixture": ["GaussianMixture"],
    "motions": ["LinearMotion", "Motion"],
    "multiple_models": ["InteractingMultipleModels"],
    "particles": ["ParticleFilter", "Particles"],
    "sensors": ["LinearSensor", "Sensor"],
    "sequences.history": ["History"],
    "timeline": ["Timeline"],
    "tuning": ["learn_noise"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wayfix.filters' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"wayfix.filters.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
