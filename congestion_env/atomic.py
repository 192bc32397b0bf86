"""The public names for atomic games: pure equilibria, profiles and the atomic optimum."""

from congestion_env.solvers.atomic.best_response import BestResponse, pure_equilibrium
from congestion_env.solvers.atomic.enumeration import pure_equilibria
from congestion_env.solvers.atomic.optimum import atomic_optimum
from congestion_env.solvers.atomic.profile import Profile, pure_profile
from congestion_env.solvers.atomic.smoothness import smoothness_bound

__all__ = [
    "BestResponse",
    "Profile",
    "atomic_optimum",
    "pure_equilibria",
    "pure_equilibrium",
    "pure_profile",
    "smoothness_bound",
]
