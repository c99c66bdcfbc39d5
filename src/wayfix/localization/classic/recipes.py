"""The named methods. Most are the one particle filter with a part or two of `wayfix.filters.particles`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wayfix.filters import particles as parts
from wayfix.lidar.beam_model import BeamModel
from wayfix.lidar.likelihood_field import WORTH, LikelihoodField
from wayfix.lidar.locator import InvertibleSensor, Locator
from wayfix.localization.classic.amcl import KLD_BIN, UNTUNED, Amcl
from wayfix.localization.classic.driving import POSITION_FLOOR, untuned_motion
from wayfix.localization.classic.free_space import FreeSpace
from wayfix.localization.classic.monte_carlo import MonteCarlo
from wayfix.localization.classic.rao_blackwellized import LearningWheels
from wayfix.localization.classic.self_calibrating import SelfCalibrating
from wayfix.localization.contracts import Method
from wayfix.localization.settings import Setup
from wayfix.wheels.odometry import OdometryModel

PARTICLES, BEAMS = 2000, 60
GUIDED = 300
"""Particles, where each is steered by the scan: fewer do, and each costs more."""
SCATTERED = 100_000
"""Particles that cover a building thinly."""
JITTER = (0.03, 0.03, 0.01)
"""Metres and radians: about the spread of a belief that is tracking."""
MUTATION = (0.2, 0.2, 0.2)
"""Where mutation is the only noise, it must cover the error of the wheels."""
NICHE = (0.5, 0.5, 0.5)
"""The size of one mode."""
USUAL_EVIDENCE, POOR_EVIDENCE = -0.35, -0.9
"""The log-evidence for each independent beam, on the right track and on a wrong one."""


def monte_carlo(
    setup: Setup,
    count: int = PARTICLES,
    scattered: int | None = None,
    kind: type[MonteCarlo] = MonteCarlo,
    **chosen: Any,
) -> Method:
    """The particle filter with the `chosen` parts, and the untuned `motion` and `sensor` unless chosen."""
    models = {"motion": untuned_motion(setup.motion), "sensor": _sensor(setup)}
    count, scattered = setup.particles or count, scattered and (setup.particles or scattered)
    return kind(setup.grid, seed=setup.seed, particles=count, scattered=scattered, **models | chosen)


def _sensor(setup: Setup) -> InvertibleSensor:
    model = BeamModel if setup.sensor == "beam" else LikelihoodField
    return InvertibleSensor(model(setup.grid, setup.beams or BEAMS), Locator(setup.grid, points=40))


def _wider(setup: Setup) -> OdometryModel:
    """For a method that takes the wheels' noise to be Gaussian, and so would seldom try a slip."""
    return replace(untuned_motion(setup.motion), position_floor=2 * POSITION_FLOOR)


def _worth(setup: Setup) -> float:
    return min(WORTH, setup.beams or BEAMS)


def _amcl(setup: Setup) -> Method:
    settings = setup.amcl or UNTUNED
    if setup.particles:
        fewest = min(settings.min_particles, setup.particles)
        settings = replace(settings, min_particles=fewest, max_particles=setup.particles)
    if setup.sensor == "beam":
        settings = replace(settings, laser_model_type="beam")
    settings = replace(settings, max_beams=setup.beams or settings.max_beams)
    return Amcl(
        setup.grid, settings, setup.motion or settings.motion, setup.seed, as_nav2=setup.amcl is not None
    )


def _kalman_proposal(setup: Setup, proposal: parts.Part) -> Method:
    from wayfix.lidar.wall_distances import WallDistances

    sensor = WallDistances(setup.grid, _sensor(setup))
    return monte_carlo(setup, PARTICLES // 2, motion=_wider(setup), sensor=sensor, proposal=proposal)


def _injection(setup: Setup) -> Method:
    injection = parts.RandomInjection(FreeSpace(setup.grid).sample, power=1 / _worth(setup))
    return monte_carlo(setup, SCATTERED // 5, SCATTERED // 5, moves=[injection])


def _kld(setup: Setup) -> Method:
    most = setup.particles or SCATTERED
    return monte_carlo(setup, scattered=most, size=parts.KLD(KLD_BIN, min(PARTICLES // 4, most), most, 0.05))


def _likelihood_sized(setup: Setup) -> Method:
    usual = setup.particles or PARTICLES
    total = math.log(usual) + USUAL_EVIDENCE * _worth(setup)
    return monte_carlo(setup, proposal=parts.LikelihoodSized(total, -(-usual // 4), 5 * usual))


def _genetic_motion(setup: Setup) -> Method:
    operators = parts.Genetic(mutation=0.9, spread=MUTATION)
    return monte_carlo(setup, motion=parts.GeneticMotion(untuned_motion(setup.motion), operators))


def _kalman(setup: Setup, hypotheses: int) -> Method:
    from wayfix.localization.classic.kalman import KalmanHypotheses

    return KalmanHypotheses(setup.grid, untuned_motion(setup.motion), hypotheses, setup.seed)


def _markov(setup: Setup) -> Method:
    from wayfix.localization.classic.markov import Markov

    return Markov(setup.grid, _wider(setup), setup.beams or BEAMS, setup.seed)


RECIPES: dict[str, Callable[[Setup], Method]] = {
    "bootstrap": lambda setup: monte_carlo(setup, scattered=SCATTERED, schedule=parts.Every(1)),
    "amcl": _amcl,
    "optimal": lambda setup: monte_carlo(setup, GUIDED, motion=_wider(setup), proposal=parts.Optimal()),
    "auxiliary": lambda setup: monte_carlo(setup, proposal=parts.Auxiliary(defence=0.5)),
    "annealed": lambda setup: monte_carlo(setup, GUIDED, proposal=parts.Annealed(layers=4, survival=0.2)),
    "dual": lambda setup: monte_carlo(setup, proposal=parts.Dual()),
    "mixture": lambda setup: monte_carlo(setup, proposal=parts.Mixture()),
    "extended-proposal": lambda setup: _kalman_proposal(setup, parts.ExtendedProposal()),
    "unscented-proposal": lambda setup: _kalman_proposal(setup, parts.UnscentedProposal()),
    "heavy-tailed": lambda setup: monte_carlo(setup, proposal=parts.HeavyTailed()),
    "adaptive": lambda setup: monte_carlo(setup, motion=_wider(setup), proposal=parts.Adaptive()),
    "multinomial": lambda setup: monte_carlo(setup, resampler=parts.multinomial, schedule=parts.Every(1)),
    "residual": lambda setup: monte_carlo(setup, resampler=parts.residual, schedule=parts.Every(1)),
    "stratified": lambda setup: monte_carlo(setup, resampler=parts.stratified, schedule=parts.Every(1)),
    "selective": lambda setup: monte_carlo(setup, schedule=parts.Selective()),
    "partial": lambda setup: monte_carlo(setup, selection=parts.Partial()),
    "generalized": lambda setup: monte_carlo(setup, selection=parts.Generalized()),
    "regularized": lambda setup: monte_carlo(setup, moves=[parts.Regularize(JITTER)]),
    "rejection-control": lambda setup: monte_carlo(setup, selection=parts.RejectionControl()),
    "sensor-resetting": lambda setup: monte_carlo(
        setup, moves=[parts.SensorResetting(POOR_EVIDENCE * _worth(setup))]
    ),
    "injection": _injection,
    "resample-move": lambda setup: monte_carlo(setup, moves=[parts.Metropolis()]),
    "rao-blackwellized": lambda setup: monte_carlo(
        setup, motion=LearningWheels(untuned_motion(setup.motion))
    ),
    "kld": _kld,
    "likelihood-sized": _likelihood_sized,
    "self-calibrating": lambda setup: monte_carlo(setup, kind=SelfCalibrating),
    "real-time": lambda setup: monte_carlo(setup, 3 * PARTICLES, proposal=parts.RealTime(window=2)),
    "genetic": lambda setup: monte_carlo(setup, moves=[parts.Genetic(spread=JITTER)]),
    "genetic-motion": _genetic_motion,
    "evolutionary": lambda setup: monte_carlo(setup, moves=[parts.Tournament(spread=JITTER)]),
    "sharing": lambda setup: monte_carlo(setup, selection=parts.Sharing(NICHE)),
    "crowding": lambda setup: monte_carlo(setup, selection=parts.Crowding(NICHE)),
    "coevolution": lambda setup: monte_carlo(setup, selection=parts.Coevolution(NICHE)),
    "gaussian": lambda setup: monte_carlo(setup, selection=parts.GaussianFit()),
    "gaussian-sum": lambda setup: monte_carlo(setup, selection=parts.GaussianSumFit()),
    "extended-kalman": lambda setup: _kalman(setup, hypotheses=1),
    "multi-hypothesis": lambda setup: _kalman(setup, hypotheses=8),
    "markov": _markov,
}
