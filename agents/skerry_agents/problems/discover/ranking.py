"""Which family wins, given each one's held-out errors."""

from collections.abc import Collection, Mapping

from skerry_agents.problems.discover.scoring import Score
from skerry_shared.expression.grammar import parse
from skerry_shared.models.discover.findings import Entry
from skerry_shared.models.discover.forecasters import (
    Flow,
    Forecaster,
    Kind,
    LagFormula,
    Rewriting,
    TimeFormula,
)

# Among forecasters that chance could not tell apart, the first wins: the one that assumes least, except
# that a law which explains a line or a wave comes before the baseline that merely copies it.
PRECEDENCE: dict[str, Kind] = {
    "mean": "baseline",
    "step": "baseline",
    "last value": "baseline",
    "formula of time": "formula",
    "drift": "baseline",
    "seasonal naive": "baseline",
    "L-system": "lsystem",
    "differential equation": "dynamics",
    "formula of lags": "formula",
    "precedents": "forecast",
}
NAIVE = ("mean", "step", "last value")
ABSENT = {
    "step": "no step stands out",
    "seasonal naive": "no period stands out",
    "differential equation": "no steady rise or fall",
}

# Precedents average the noise out of the last readings, and so forecast a little better than even the true
# law of those readings. A formula counts as such a law if its one-step error is this share of the naive one,
LAW = 0.2
FILTERING = 2.0  # and then keeps its place unless precedents divide its error by this.


def ranked(
    entrants: Mapping[str, Forecaster],
    scores: Mapping[str, Score],
    floor: float,
    unfinished: Collection[str] = (),
) -> list[Entry]:
    """The winner, and then every other family by its error. Errors below `floor` tie."""
    remarks = {family: _flaw(family, entrants.get(family), scores.get(family)) for family in PRECEDENCE}
    if "step" in scores:  # the held-out rows may be too few to show what the whole series does
        remarks |= dict.fromkeys(("mean", "last value", "drift"), "steps describe the series better")
    sound = {family: scores[family].floored(floor) for family, flaw in remarks.items() if not flaw}
    winner = _winner(sound)
    if sound[winner].error > min(score.error for score in sound.values()):
        remarks[winner] = "simpler, and not clearly beaten"
    for family in unfinished:
        remarks[family] = "its search was cut short" if family in entrants else "not searched"
    entries = [
        Entry(
            family=family,
            kind=kind,
            error=scores[family].error if family in scores else None,
            model=entrants[family].text() if family in entrants else "",
            remark=remarks[family],
            by_lead=scores[family].by_lead.tolist() if family in scores else [],
        )
        for family, kind in PRECEDENCE.items()
    ]
    return sorted(entries, key=lambda entry: (entry.family != winner, entry.error is None, entry.error))


def _winner(scores: Mapping[str, Score]) -> str:
    """The first family that the best does not clearly beat. `scores` are in the order of precedence."""

    def error(family: str) -> float:
        return scores[family].error

    naive = min(
        (family for family in NAIVE if family in scores), key=lambda family: scores[family].by_lead[0]
    )  # where luck counts least
    best = min(scores, key=error)
    if not scores[best].is_clearly_below(scores[naive]):
        return naive

    def holds_its_own(family: str) -> bool:
        if error(family) ** 2 > error(naive) * error(best):  # nearer to knowing nothing than to the best
            return False
        is_law = family == "formula of lags" and scores[family].by_lead[0] < LAW * scores[naive].by_lead[0]
        if is_law and best == "precedents":
            return error(family) < FILTERING * error(best)
        return not scores[best].is_clearly_below(scores[family])

    return next(filter(holds_its_own, scores), best)


def _flaw(family: str, forecaster: Forecaster | None, score: Score | None) -> str:
    """Why a family may not win, however small its error."""
    if forecaster is None:
        return ABSENT.get(family, "too few rows")
    if score is None:
        return "its forecast runs away, or ends too soon"
    if isinstance(forecaster, Rewriting) and not forecaster.findings.structured:
        return "no self-similar structure"
    if isinstance(forecaster, TimeFormula | LagFormula) and not parse(forecaster.formula).names():
        return "only a constant"
    if isinstance(forecaster, Flow) and not parse(forecaster.rate).names():
        return "only a constant rate"
    return ""
