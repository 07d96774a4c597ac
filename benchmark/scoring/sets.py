"""Scores of a whole set of images. Each image gives features, and only all of them together give a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.undefined import Undefined

WHOLE_SET = "(whole set)"  # It stands for an image's name beside such a score.


@dataclass(frozen=True)
class Features:
    """What a network makes of one prediction and of its target: (D,) each."""

    prediction: np.ndarray
    target: np.ndarray


def score_set(metric: Metric, features: Sequence[Features]) -> float:
    if len(features) < 2:
        raise Undefined(f"{metric.heading} needs a set of at least two images", "leave it out, or add images.")
    predictions, targets = np.stack([own.prediction for own in features]), np.stack([own.target for own in features])
    return resolve_name(metric.from_features)(predictions, targets)


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between the Gaussians fitted to two samples (N, D): |m1 - m2|^2 + tr(C1 + C2 - 2 (C1 C2)^(1/2)).

    With C = R^T R, the trace of that root is the sum of the singular values of R1 R2^T. This stays exact with fewer
    images than features, where the covariances are singular.
    """
    gap = first.mean(axis=0, dtype=float) - second.mean(axis=0, dtype=float)
    ours, theirs = _root_of_covariance(first), _root_of_covariance(second)
    shared = np.linalg.norm(ours @ theirs.T, "nuc")
    return max(float(gap @ gap + np.square(ours).sum() + np.square(theirs).sum() - 2 * shared), 0.0)


def _root_of_covariance(sample: np.ndarray) -> np.ndarray:
    """Returns R of (min(N, D), D), such that R^T R is the unbiased covariance."""
    return np.linalg.qr(sample - sample.mean(axis=0, dtype=float), mode="r") / np.sqrt(len(sample) - 1)
