"""The particle filter and its parts. docs/particles.md says what each part is for.

Each part's own docstring names the paper that its idea is from. The default proposal is that of Gordon,
Salmond and Smith (1993). For `systematic` and `stratified` see Kitagawa (1996), and for `residual` Liu and
Chen (1998).

A proposal improves only the first update after a `predict`. Moves follow each resampling, in order. `KLD` and
the two fits resample at every step, and the kidnapping moves whenever they replace particles; they ignore a
missing reading.
"""

from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.diagnostics import compare_runs
from wayfix.filters.particles.dual import Dual, Mixture
from wayfix.filters.particles.filter import ParticleFilter
from wayfix.filters.particles.fitted import GaussianFit, GaussianSumFit
from wayfix.filters.particles.guided import ExtendedProposal, Optimal, UnscentedProposal
from wayfix.filters.particles.history import ParticleHistory
from wayfix.filters.particles.jitter import Genetic, GeneticMotion, Regularize, Tournament
from wayfix.filters.particles.learning import fit_noise, sample_noise
from wayfix.filters.particles.metropolis import Metropolis
from wayfix.filters.particles.mixture_kalman import ConditionalMotion, ConditionalPrior, ConditionalSensor
from wayfix.filters.particles.niches import Coevolution, Crowding, Sharing
from wayfix.filters.particles.parts import Part, SensorReading, Step, Transition
from wayfix.filters.particles.proposals import Annealed, Auxiliary, from_motion
from wayfix.filters.particles.real_time import RealTime
from wayfix.filters.particles.recovery import RandomInjection, SensorResetting
from wayfix.filters.particles.resamplers import multinomial, residual, stratified, systematic
from wayfix.filters.particles.robust import StudentSensor
from wayfix.filters.particles.schedules import Every, Selective
from wayfix.filters.particles.selections import Generalized, Partial, RejectionControl, by_weight
from wayfix.filters.particles.sizes import KLD, LikelihoodSized, kld_bound
from wayfix.filters.particles.widened import Adaptive, HeavyTailed

__all__ = [
    "KLD",
    "Adaptive",
    "Annealed",
    "Auxiliary",
    "Coevolution",
    "ConditionalMotion",
    "ConditionalPrior",
    "ConditionalSensor",
    "Crowding",
    "Dual",
    "Every",
    "ExtendedProposal",
    "GaussianFit",
    "GaussianSumFit",
    "Generalized",
    "Genetic",
    "GeneticMotion",
    "HeavyTailed",
    "LikelihoodSized",
    "Metropolis",
    "Mixture",
    "Optimal",
    "Part",
    "Partial",
    "ParticleFilter",
    "ParticleHistory",
    "Particles",
    "RandomInjection",
    "RealTime",
    "Regularize",
    "RejectionControl",
    "Selective",
    "SensorReading",
    "SensorResetting",
    "Sharing",
    "Step",
    "StudentSensor",
    "Tournament",
    "Transition",
    "UnscentedProposal",
    "by_weight",
    "compare_runs",
    "fit_noise",
    "from_motion",
    "kld_bound",
    "multinomial",
    "residual",
    "sample_noise",
    "stratified",
    "systematic",
]
