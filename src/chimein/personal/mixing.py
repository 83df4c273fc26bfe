"""How much each post weighs in a member's model, with one set of weights for the whole community.

A post's P(y = 1) is the logistic function of its features. Against 1 for the community's model, the
member's own posts together, and their friends' together, each weigh exp(scale) · (Σ P(y = 1)) ^ power,
and split that in proportion to P(y = 1) (equation 10). So more evidence earns more trust, and with a
power of 1 this is Dirichlet smoothing. `weights[group]` is α, and then the bias, scale and power.
"""

import math

import numpy as np

from chimein.kernels import Doubles, inlined, step

OWN, FRIENDS = 0, 1
BIAS, SCALE, POWER = -3, -2, -1


def prior_weights(features: int) -> Doubles:
    """The weights before any learning, as (2, features + 3)."""
    weights = np.zeros((2, features + 3))
    weights[OWN, BIAS:] = -2.0, -1.5, 0.8
    weights[FRIENDS, BIAS:] = -4.0, -2.5, 0.7
    return weights


@inlined
def field_of(weights: Doubles, group: int, features: Doubles, post: int) -> float:
    """α · f(d) and the bias: the log odds of y = 1 before any pair terms (equation 3)."""
    field: float = weights[group, BIAS]
    for feature in range(features.shape[1]):
        field += weights[group, feature] * features[post, feature]
    return field


@step
def apportion(weights: Doubles, marginals: Doubles, own: int) -> float:
    """Turn P(y = 1), the first `own` of them the member's, into λ in place. Returns the community's share."""
    mine = theirs = 0.0
    for post in range(len(marginals)):
        if post < own:
            mine += marginals[post]
        else:
            theirs += marginals[post]
    my_odds = math.exp(weights[OWN, SCALE]) * mine ** weights[OWN, POWER] if mine > 0 else 0.0
    their_odds = math.exp(weights[FRIENDS, SCALE]) * theirs ** weights[FRIENDS, POWER] if theirs > 0 else 0.0
    left = 1 / (1 + my_odds + their_odds)
    for post in range(len(marginals)):
        if marginals[post] > 0:
            marginals[post] *= left * (my_odds / mine if post < own else their_odds / theirs)
    return left
