"""The metrics as other libraries compute them."""

import numpy as np
from sklearn import metrics as sk


def class_metrics(truth, probabilities, weight):
    """`truth` holds positions from 0."""
    count = probabilities.shape[1]
    top = probabilities.argmax(axis=1)

    def auc(scores):
        areas = [
            sk.roc_auc_score(truth == k, scores[:, k], sample_weight=weight) for k in range(count)
        ]
        return np.mean(areas)

    return {
        "accuracy": sk.accuracy_score(truth, top, sample_weight=weight),
        "kappa": sk.cohen_kappa_score(truth, top, sample_weight=weight),
        "auc": auc(probabilities),
        "auc_hard": auc(np.eye(count)[top]),
        "brier": sk.brier_score_loss(truth, probabilities, sample_weight=weight),
    }


def number_metrics(truth, value, weight):
    def sd(x):
        return np.sqrt(np.cov(x, aweights=weight, ddof=0))

    return {
        "mae": sk.mean_absolute_error(truth, value, sample_weight=weight),
        "mse": sk.mean_squared_error(truth, value, sample_weight=weight),
        "rmse": sk.root_mean_squared_error(truth, value, sample_weight=weight),
        "r2": sk.r2_score(truth, value, sample_weight=weight),
        "mape": sk.mean_absolute_percentage_error(truth, value, sample_weight=weight),
        "bias": np.average(value - truth, weights=weight),
        "sd_ratio": sd(value) / sd(truth),
    }


def standard_errors(figures, weight, cluster):
    """For one stratum, from the numerical derivatives of `figures(weight)` by cluster."""
    base, step = figures(weight), 1e-6
    nudged = [figures(weight * (1 + step * (cluster == c))) for c in np.unique(cluster)]
    return {
        name: np.std([(other[name] - value) / step for other in nudged], ddof=1)
        * len(nudged) ** 0.5
        for name, value in base.items()
    }


def picked(found, expected):
    return {name: found[name] for name in expected}
