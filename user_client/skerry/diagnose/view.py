"""A diagnosis in words."""

from collections.abc import Iterator

from skerry.diagnose.readings import Diagnosis, Verdict
from skerry.views.blocks import Block, Grid, Headline, Remark


def blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    yield Headline(diagnosis.summary)
    yield Remark(f"{diagnosis.column}: {diagnosis.rows:,} rows, {diagnosis.gaps:,} of them gaps")
    polynomial, spline, chaos = diagnosis.polynomial_trend, diagnosis.spline_trend, diagnosis.lyapunov
    periods = ", ".join(f"{period.text()} ({period.share:.0%})" for period in diagnosis.periods.found)
    exponent = "" if chaos.exponent is None else f", {chaos.exponent:.3g} a row"
    rows = [
        ("Level", diagnosis.level.kind, diagnosis.level.meaning),
        ("Polynomial trend", f"degree {polynomial.order} ({polynomial.share:.0%})", polynomial.meaning),
        ("Spline trend", f"{spline.order}-piece ({spline.share:.0%})", spline.meaning),
        ("Main periods", periods or "none", diagnosis.periods.meaning),
        ("Dickey-Fuller test", *_verdict(diagnosis.dickey_fuller)),
        ("Lyapunov exponent", chaos.regime + exponent, chaos.meaning),
        ("Runs test", *_verdict(diagnosis.runs)),
        ("Abbe test", *_verdict(diagnosis.abbe)),
        ("Ljung-Box test", *_verdict(diagnosis.ljung_box)),
        ("Jarque-Bera test", *_verdict(diagnosis.jarque_bera)),
        ("Pearson's test", *_verdict(diagnosis.pearson)),
    ]
    yield Grid("", ("measure", "reading (share of variance)", "what it means for forecasting"), rows)
    yield from map(Remark, diagnosis.notes)


def _verdict(verdict: Verdict) -> tuple[str, str]:
    if verdict.p_value is None:
        return "not needed", verdict.meaning
    chance = "p < 0.001" if verdict.p_value < 0.001 else f"p = {verdict.p_value:.2g}"
    return f"{verdict.statistic:.5g}, {chance}", verdict.meaning
