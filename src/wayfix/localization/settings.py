"""What a user may tune. This module loads no NumPy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, Any

from wayfix.errors import InputError

if TYPE_CHECKING:
    from wayfix.lidar.grid import OccupancyGrid
    from wayfix.odometry import Odometry

SENSORS = ("likelihood-field", "beam")
MOTIONS = ("differential", "omnidirectional")
MAX_PARTICLES = 10_000_000

_ROBOT_MODELS = ("nav2_amcl::DifferentialMotionModel", "nav2_amcl::OmniMotionModel")
_LASER_MODELS = ("likelihood_field", "likelihood_field_prob", "beam")
_MAY_BE_NEGATIVE = ("laser_min_range", "laser_max_range")
_POSITIVE = ("sigma_hit", "pf_err", "laser_likelihood_max_dist", "max_particles", "resample_interval")


def check_choice(value: object, choices: Sequence[str], name: str) -> None:
    """Refuse a `value` that is not among the `choices`."""
    if value not in choices:
        raise InputError(f"there is no {name} {value!r:.80}: choose one of {', '.join(choices)}")


def check_whole(value: Any, name: str, least: int, most: int) -> int:
    """`value`, if it is a whole number within these limits. 1e5 is one."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r:.80}")
    return int(value)


@dataclass(frozen=True, kw_only=True)
class AmclSettings:
    """The tuning of Nav2's AMCL, with its names, defaults and meanings.

    The `amcl` method uses them all. Every method keeps to the two range limits, where they are positive.
    """

    alpha1: float = 0.2
    alpha2: float = 0.2
    alpha3: float = 0.2
    alpha4: float = 0.2
    alpha5: float = 0.2
    robot_model_type: str = _ROBOT_MODELS[0]
    laser_model_type: str = _LASER_MODELS[0]
    max_beams: int = 60
    laser_min_range: float = -1.0
    laser_max_range: float = 100.0
    laser_likelihood_max_dist: float = 2.0
    z_hit: float = 0.5
    z_rand: float = 0.5
    z_short: float = 0.05
    z_max: float = 0.05
    sigma_hit: float = 0.2
    lambda_short: float = 0.1
    do_beamskip: bool = False
    beam_skip_distance: float = 0.5
    beam_skip_threshold: float = 0.3
    beam_skip_error_threshold: float = 0.9
    min_particles: int = 500
    max_particles: int = 2000
    pf_err: float = 0.05
    pf_z: float = 0.99
    resample_interval: int = 1
    recovery_alpha_slow: float = 0.0
    recovery_alpha_fast: float = 0.0
    update_min_d: float = 0.25
    update_min_a: float = 0.2

    def __post_init__(self) -> None:
        check_choice(self.robot_model_type, _ROBOT_MODELS, "robot_model_type")
        check_choice(self.laser_model_type, _LASER_MODELS, "laser_model_type")
        if not isinstance(self.do_beamskip, bool):
            raise InputError(f"do_beamskip must be true or false, not {self.do_beamskip!r:.80}")
        for field in fields(self):
            if field.type in (int, float):
                _check_number(field.name, getattr(self, field.name), whole=field.type is int)
        if not self.min_particles <= self.max_particles <= MAX_PARTICLES:
            raise InputError(
                f"max_particles must lie between min_particles ({self.min_particles}) and "
                f"{MAX_PARTICLES:,}, not {self.max_particles}"
            )

    @property
    def motion(self) -> str:
        """`robot_model_type`, as one of `MOTIONS`."""
        return MOTIONS[_ROBOT_MODELS.index(self.robot_model_type)]


@dataclass(frozen=True)
class Setup:
    """`Localizer`'s checked arguments. Each method takes what it has a use for."""

    grid: "OccupancyGrid"
    seed: int
    particles: int | None
    beams: int | None
    sensor: str
    motion: str | None
    amcl: AmclSettings | None
    odometry: "Odometry | None" = None


def _check_number(name: str, value: object, whole: bool) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r:.80}")
    if whole and not isinstance(value, int):
        raise InputError(f"{name} must be a whole number, not {value}")
    if name in _POSITIVE and value <= 0:
        raise InputError(f"{name} must be above 0, not {value}")
    if name not in _MAY_BE_NEGATIVE and value < 0:
        raise InputError(f"{name} must be 0 or more, not {value}")
