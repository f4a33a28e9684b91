"""From scores to probabilities and losses: the only place where two classes and many differ.

Scores are (outputs, rows). One output is the log-odds of class 1; more are a softmax.
"""

import numpy as np

from logreg_cli.matrix import Floats, Ints


def probabilities(scores: Floats) -> Floats:
    """(classes, rows)."""
    if len(scores) == 1:
        scores = np.concatenate([np.zeros_like(scores), scores])
    odds = np.exp(scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def losses(scores: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Each row's log loss, and its derivative by the scores. Exact however large they are."""
    if len(scores) == 1:
        wrong_way = 1.0 - 2.0 * y
        error = scores[0] * wrong_way
        loss = np.log1p(np.exp(-np.abs(error)))
        loss += np.maximum(error, 0)
        return loss, (np.exp(error - loss) * wrong_way)[None]
    own = y * len(y) + np.arange(len(y))
    slopes = scores - scores.max(axis=0)
    own_score = slopes.take(own)
    total = np.exp(slopes, out=slopes).sum(axis=0)
    slopes /= total
    slopes.put(own, 0)
    slopes.put(own, -slopes.sum(axis=0))  # p - 1 would round to 0 too soon
    return np.log(total) - own_score, slopes


def complements(probabilities: Floats) -> Floats:
    """1 - p for each class, without cancellation where p is near 1."""
    if len(probabilities) == 2:
        return probabilities[::-1]
    likely = probabilities > 0.75
    return np.where(likely, (probabilities * ~likely).sum(axis=0), 1 - probabilities)


def variances(scores: Floats) -> Floats:
    """p (1 - p) for each output: the loss's second derivative by that output's score."""
    p = probabilities(scores)
    return (p * complements(p))[-len(scores) :]


def log_odds(scores: Floats) -> Floats:
    """Each output's log-odds against the other classes: it ranks rows as probability does."""
    if len(scores) == 1:
        return scores
    p = probabilities(scores)
    tiny = np.finfo(float).tiny
    return np.log(np.maximum(p, tiny)) - np.log(np.maximum(complements(p), tiny))
