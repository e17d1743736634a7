"""The findings of a fit: estimates, goodness of fit, and what the residuals say."""

from typing import Any

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.diagnosis import PATTERN, faults_of, noise_remarks
from skerry_agents.problems.fit.conclusion.losses import question_weights
from skerry_agents.problems.fit.conclusion.optimum import EXACT, Optimum, optimum_of
from skerry_agents.problems.fit.context import FitContext
from skerry_agents.problems.fit.model.lowered import ROUNDING, Model
from skerry_agents.regression.inference.estimation import Inference, estimate
from skerry_shared.data.norms import deviation
from skerry_shared.data.table import Table
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.rewriting.simplification import fold_signs
from skerry_shared.models.fit.findings import FitFindings, GroupFit
from skerry_shared.models.fit.job import MAX_PROFILE_WORK
from skerry_shared.record import Floats
from skerry_shared.regression.estimates import Estimates, derived_quantities
from skerry_shared.regression.findings import sampled

PLOTTED_ROWS = 2000
DISTINCT = 0.1  # standard errors by which an equivalent must differ
HURRIED = "Time ran out before the fit had been finished on every row; allow more seconds."


def findings(context: FitContext, table: Table, equals: Floats, stop: Flag) -> FitFindings:
    """`equals` holds the parameters of the champions that share the lowest cost."""
    model, job, data = context.model, context.model.job, context.model.data
    labels = () if job.group is None else table.category(job.group).labels
    optimum = optimum_of(context, equals, labels, stop)
    hurried = optimum.sample is not data or bool(labels and stop[0])
    if job.weights is not None and job.loss is None and not optimum.exact and not stop[0]:
        question_weights(model, optimum.genes, job.weights)

    scoring, weights = optimum.scoring, model.prior_weights(data)
    derived = derived_quantities(job.derive, scoring.names)
    wald_is_exact = not (model.structure.nonlinear or optimum.objective.reweighted or derived or job.bounds)
    profile = job.profile_work <= MAX_PROFILE_WORK and not (optimum.exact or hurried or wald_is_exact)
    inference = estimate(scoring.regression, scoring.points(optimum.genes), derived, stop, profile=profile)
    # An exact fit has errors of the size of rounding, which would set any two values apart.
    distinct = DISTINCT * (EXACT / ROUNDING if optimum.exact and not optimum.objective.known else 1)
    fits = _with_equivalents(inference.groups, [*map(scoring.points, optimum.equivalents)], distinct)
    overall = inference.shared if labels else fits[0]

    faults = list(faults_of(model, optimum, inference, stop))
    remarks = [*inference.doubts.remarks(scoring.names, labels), *inference.remarks, *faults]
    remarks += noise_remarks(model, optimum, inference, PATTERN in faults, stop) + [HURRIED] * hurried
    adequate = not faults and not inference.doubts.undetermined.any()
    if job.tolerance is not None:
        adequate = optimum.error <= job.tolerance * model.spread
    return FitFindings(
        **dict(overall),
        **{name: getattr(job, name) for name in ("model", "target", "weights", "sigma", "group")},
        **_goodness(model, optimum, inference.rank),
        **sampled(_plotted(model, table), job.keep_rows),
        formula=_formula(job.model, overall),
        rows=len(data),
        loss=optimum.objective.loss,
        objective=optimum.objective.fitted(data.target, optimum.curve, weights, inference.rank),
        interval_method="profile" if wald_is_exact or (profile and inference.profiled) else "wald",
        usual_weight=1.0 if optimum.objective.two_classes else 1 / float(np.mean(1 / weights)),
        adequate=adequate and not hurried,
        groups=dict(zip(labels, _groups(model, optimum, fits, inference) if labels else (), strict=True)),
        remarks=remarks,
    )


def _formula(model: str, estimates: Estimates) -> str:
    return to_text(fold_signs(parse(model).substituted(estimates.parameters)))


def _with_equivalents(fits: list[Estimates], others: list[Floats], distinct: float) -> list[Estimates]:
    """List those that differ from the fit and from each other, by `distinct` standard errors somewhere."""
    values = np.array([list(fit.parameters.values()) for fit in fits])
    errors = np.array(
        [
            [np.inf if name in fit.undetermined else error for name, error in fit.standard_errors.items()]
            for fit in fits
        ]
    )
    margins, seen = distinct * errors + 1e-6 * np.abs(values), [values]
    listed: list[list[dict[str, float]]] = [[] for _ in fits]
    for other in others:
        repeated = (np.abs(other - np.array(seen)) <= margins).all(axis=2).any(axis=0)
        for group in np.flatnonzero(~repeated & np.isfinite(other).all(axis=1)):
            listed[group].append(dict(zip(fits[group].parameters, other[group].tolist(), strict=True)))
        seen.append(other)
    return [fit.model_copy(update={"equivalents": own}) for fit, own in zip(fits, listed, strict=True)]


def _goodness(model: Model, optimum: Optimum, rank: int) -> dict[str, Any]:
    data, error = model.data, optimum.error
    rows = data.target, optimum.curve, model.prior_weights(data)
    objective, spread = optimum.objective.fitted(*rows), deviation(data.target, data.weights)
    return {
        "error": error,
        "rss": error * error * model.mean_weight * len(data),
        "r_squared": 1 - (error / spread) ** 2 if spread else None,
        "aic": 2 * float(objective.costs(*rows).sum()) + 2 * (rank + objective.parameters),
        "chi_squared": 2 * objective.values(objective.misfit, *rows).sum() if objective.known else None,
        "parameter_count": rank,
    }


def _groups(model: Model, optimum: Optimum, fits: list[Estimates], inference: Inference) -> list[GroupFit]:
    data = model.data
    errors = model.spread * np.sqrt(data.means(((data.target - optimum.curve) / model.spread) ** 2))
    return [
        GroupFit(**dict(fit), formula=_formula(model.job.model, fit), rows=rows, error=error, noise=noise)
        for fit, rows, error, noise in zip(
            fits, data.counts.tolist(), errors, inference.noise_ratios, strict=True
        )
    ]


def _plotted(model: Model, table: Table) -> Table:
    """Some rows, which crowd where the target has features. Of many groups, it takes the first few."""
    data, rng = model.data, np.random.default_rng(0)
    if not model.job.keep_rows:
        return table
    sample = data.thinned(PLOTTED_ROWS, rng) if model.job.group is None else data.excerpt(PLOTTED_ROWS)
    return table.take(sample.rows)
