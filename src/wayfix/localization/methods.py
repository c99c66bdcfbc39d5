"""The localizer's methods by name. This module loads no NumPy, so that `--help` can list them."""

from typing import TYPE_CHECKING

from wayfix.localization.settings import Setup

if TYPE_CHECKING:
    from wayfix.clouds.map import CloudMap
    from wayfix.lidar.grid import OccupancyGrid
    from wayfix.localization.contracts import Method
    from wayfix.odometry import Odometry

METHODS = {
    "default": "searches the map, tracks by scan matching and keeps rivals; needs no settings",
    "bootstrap": "plain Monte Carlo localization: move, weigh and resample at every scan",
    "amcl": "Nav2's AMCL, with KLD sampling and random injection",
    "optimal": "scan-matches each particle",
    "auxiliary": "favours the particles whose expected pose fits the scan",
    "annealed": "brings the scan in by rising powers",
    "dual": "draws every particle from the scan",
    "mixture": "draws a tenth of the particles from the scan",
    "extended-proposal": "steers each particle by an extended Kalman update",
    "unscented-proposal": "steers each particle by an unscented Kalman update",
    "heavy-tailed": "draws steps from Student's t",
    "adaptive": "widens or narrows its steps as the scans ask",
    "multinomial": "resamples by independent draws",
    "residual": "resamples whole copies first",
    "stratified": "resamples with one draw in each stratum",
    "selective": "resamples only when the weights are uneven",
    "partial": "resamples only the lightest and heaviest particles",
    "generalized": "resamples by the square root of the weights",
    "regularized": "resamples from a kernel around each particle",
    "rejection-control": "redraws the light particles",
    "sensor-resetting": "draws particles from a scan that fits badly",
    "injection": "scatters particles over the map when the fit drops",
    "resample-move": "parts the copies by Metropolis steps",
    "rao-blackwellized": "gives each particle a Kalman filter for the errors of the wheels",
    "kld": "sizes the sample by the spread of the belief",
    "likelihood-sized": "draws particles until their likelihoods add up",
    "self-calibrating": "learns the errors of the wheels as it goes",
    "real-time": "splits the particles over a window of scans",
    "genetic": "crosses and mutates the particles after resampling",
    "genetic-motion": "crosses and mutates the particles in place of motion noise",
    "evolutionary": "mutates the particles and selects by tournament",
    "sharing": "keeps modes alive by sharing weight among neighbours",
    "crowding": "keeps modes alive by replacing look-alikes",
    "coevolution": "keeps a species of particles for each mode",
    "gaussian": "refits the particles to one Gaussian",
    "gaussian-sum": "refits the particles to several Gaussians",
    "extended-kalman": "no particles: one Gaussian, corrected by scan matching",
    "multi-hypothesis": "no particles: a mixture of such Gaussians",
    "markov": "no particles: a histogram over a grid of poses",
}
"""Each name with one line about it."""

SETTINGS = ("particles", "beams", "sensor", "motion")
_FEWER_SETTINGS = {
    "default": (),
    "extended-kalman": ("motion",),
    "multi-hypothesis": ("motion",),
    "markov": ("beams", "motion"),
}


def settings_of(name: str) -> tuple[str, ...]:
    """Those of the localizer's `SETTINGS` that the method called `name` uses."""
    return _FEWER_SETTINGS.get(name, SETTINGS)


def default_method(
    grid: "OccupancyGrid | CloudMap", seed: int, odometry: "Odometry | None" = None
) -> "Method":
    """The method that needs no settings."""
    from wayfix.clouds.map import CloudMap
    from wayfix.localization.cloud_parts import SETTINGS, cloud_parts
    from wayfix.localization.default.tracker import HypothesisTracker
    from wayfix.localization.grid_parts import grid_parts

    if isinstance(grid, CloudMap):
        return HypothesisTracker(cloud_parts(grid), seed, odometry, SETTINGS)
    return HypothesisTracker(grid_parts(grid), seed, odometry)


def build(name: str, setup: Setup) -> "Method":
    """The method called `name`."""
    if name == "default":
        return default_method(setup.grid, setup.seed, setup.odometry)
    from wayfix.localization.classic.recipes import RECIPES

    return RECIPES[name](setup)
