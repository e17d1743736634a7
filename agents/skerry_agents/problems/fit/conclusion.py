"""From the best parameters of the search to findings: the last digits, and the standard errors."""

import numpy as np

from skerry_agents.problems.contract import Flag, SearchOutcome
from skerry_agents.problems.fit.conventions import conventional
from skerry_agents.problems.fit.fitter import FINE, UTMOST, Effort, Fitter
from skerry_agents.problems.fit.setup import Setup
from skerry_agents.problems.fit.uncertainty import Slope, verdict
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.models.fit.findings import FitFindings
from skerry_shared.record import Floats

PLOTTED_ROWS = 2000
CORRECTIONS = 30
NEGLIGIBLE, LAST_DIGIT = 0.01, 1e-9  # in standard errors
HURRIED = "Time ran out before the fit had been finished on every row; allow more seconds."


def findings(setup: Setup, equals: Floats, closing: SearchOutcome) -> FitFindings:
    """`equals` holds the parameters of the champions that share the lowest cost."""
    job, stop = setup.job, closing.stop
    fitter = Fitter(setup, setup.common, stop)
    genes = _polished(fitter, conventional(setup, fitter, equals), UTMOST)
    if fitter.sample is not setup.whole and not stop[0]:
        thorough = Fitter(setup, setup.whole, stop)
        genes = _polished(thorough, genes, Effort(FINE.iterations, NEGLIGIBLE / len(setup.whole)))
        fitter = fitter if stop[0] else thorough
    with np.errstate(all="ignore"):
        genes, slope = _corrected(setup, fitter, genes, stop)
        errors = dict(zip(setup.anatomy.parameters, slope.standard_errors.tolist(), strict=True))
        undetermined, remarks = verdict(setup, slope, genes)
        error = setup.spread * setup.whole.rms(setup.misses(genes, setup.whole))
    if not np.isfinite(error):
        raise InputError("the fitted model is undefined on a few rows; leave them out, or set bounds")
    values = setup.named(genes) | job.fixed
    names = [name for name in parse(job.model).names() if name in values]
    plotted = setup.common.thinned(PLOTTED_ROWS, closing.rng)
    return FitFindings(
        formula=to_text(setup.formula(genes)),
        error=error,
        parameters={name: values[name] for name in names},
        standard_errors={name: errors.get(name, 0.0) for name in names},
        rss=error * error * setup.total_weight,
        model=job.model,
        target=job.target,
        rows=len(setup.whole),
        undetermined=undetermined,
        remarks=remarks if fitter.sample is setup.whole else [*remarks, HURRIED],
        sample={**plotted.inputs, job.target: plotted.target},
    )


def _polished(fitter: Fitter, genes: Floats, effort: Effort) -> Floats:
    polished = genes[None].copy()
    return polished[0] if np.isfinite(fitter.improve(polished, effort)[0]) else genes


def _corrected(setup: Setup, fitter: Fitter, genes: Floats, stop: Flag) -> tuple[Floats, Slope]:
    """Take the corrections that come with the standard errors, for as long as they shrink."""
    slope = Slope(setup, fitter, genes)
    enough = LAST_DIGIT if setup.whole is setup.common else NEGLIGIBLE
    for _ in range(0 if setup.robust else CORRECTIONS):
        if stop[0] or slope.shortfall <= enough:
            break
        corrected = (genes + slope.correction).clip(setup.anatomy.lower, setup.anatomy.upper)
        after = Slope(setup, fitter, corrected)
        # Here the error is too flat to tell better from worse; only its slope can.
        if not (after.error <= slope.error + setup.rounding and after.shortfall < slope.shortfall):
            break
        genes, slope = corrected, after
    return genes, slope
