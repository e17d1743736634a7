"""A genome in words."""

from skerry_shared.models.forecast.genome.genes import Genome

_RULES = {
    "best": "the closest precedent",
    "mean": "the mean of {analogs} precedents",
    "weighted": "the similarity-weighted mean of {analogs} precedents",
    "linear": "a local linear fit to {analogs} precedents",
    "kernel": "kernel weights on {analogs} precedents",
    "regression": "a regression on all windows",
    "smoothing": "exponential smoothing",
    "naive": "the last value",
    "seasonal-naive": "the last season",
    "average": "the mean",
    "drift": "the last value with its drift",
    "classical": "a mix of classical methods",
}


def described(genome: Genome) -> str:
    rule = "best" if genome.analogs == 1 and "analogs" in genome.active else genome.rule
    parts = [_RULES[rule].format(analogs=genome.analogs)]
    if "window" in genome.active:
        parts.append(f"window {genome.window}")
    if genome.distance != "components":
        parts.append(f"{genome.distance} distance")
    if genome.degree > (genome.rule == "regression"):
        parts.append(f"degree {genome.degree}")
    if genome.periods:
        parts.append("period " + " and ".join(f"{period:.5g}" for period in genome.periods))
    if genome.log:
        parts.append("in logarithms")
    if genome.channels:
        parts.append("with " + ", ".join(genome.channels))
    return ", ".join(parts)
