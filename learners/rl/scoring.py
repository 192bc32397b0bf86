"""What a network that scores each route is given."""

import numpy as np

from congestion_env.arrays import Singles
from congestion_env.envs.encoding import ROUTE_FEATURES

OPEN, TAKEN = (ROUTE_FEATURES.index(name) for name in ("open", "taken"))


def by_route(observations: Singles, window: int) -> Singles:
    """Observations of "routes" alone as [agent, route, feature], the newest round's first."""
    frames = observations.reshape(len(observations), window, -1, len(ROUTE_FEATURES))
    return frames.swapaxes(1, 2).reshape(len(frames), frames.shape[2], -1)


def scorer_inputs(features: Singles) -> Singles:
    """Each open route's features, and how they differ from those of the route last taken."""
    taken = features[:, None, :, TAKEN] @ features
    return np.concatenate([features, features - features[..., OPEN, None] * taken], axis=2)
