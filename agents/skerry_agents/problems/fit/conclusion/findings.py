"""The findings of a fit: estimates, goodness of fit, and what the residuals say."""

from typing import Any

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.fit.conclusion.losses import advice, question_weights
from skerry_agents.problems.fit.conclusion.optimum import Optimum, optimum_of
from skerry_agents.problems.fit.conclusion.residuals import CLEAR, dispersion_remarks, pattern
from skerry_agents.problems.fit.context import COMMON_ROWS, FitContext
from skerry_agents.problems.fit.model.lowered import Model
from skerry_agents.regression.inference.estimation import Inference, estimate
from skerry_shared.data.norms import deviation, root_mean_square
from skerry_shared.data.table import Table
from skerry_shared.errors import InputError
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.simplification import fold_signs
from skerry_shared.models.fit.findings import FitFindings, GroupFit
from skerry_shared.models.fit.job import MAX_PROFILE_WORK
from skerry_shared.record import Floats
from skerry_shared.regression.estimates import Estimates, derived_quantities
from skerry_shared.regression.findings import sampled

PLOTTED_ROWS = 2000
ADVICE_ROWS = 1024
LARGEST_DECADE = 295
EXACT_ENOUGH = 1e-8  # of the spread: below it, any pattern is rounding
DISTINCT = 0.1  # standard errors by which an equivalent must differ
HURRIED = "Time ran out before the fit had been finished on every row; allow more seconds."
PATTERN = "The residuals show a pattern: the model misses part of what the data does."
SEPARATED = "The model parts the 0s from the 1s without one error, so steeper curves fit ever better."
UNCONVERGED = (
    "The fit has not reached an optimum. If a number is near the limits of floating point, "
    "count the input from a nearer origin, as in x - 2000."
)


def findings(context: FitContext, table: Table, equals: Floats, stop: Flag) -> FitFindings:
    """`equals` holds the parameters of the champions that share the lowest cost."""
    model, job, data = context.model, context.model.job, context.model.data
    labels = () if job.group is None else table.category(job.group).labels
    optimum = optimum_of(context, equals, labels, stop)
    hurried = optimum.sample is not data or bool(labels and stop[0])
    fitted, weights = model.values(optimum.genes, data), model.prior_weights(data)
    error = root_mean_square(data.target - fitted, data.weights)
    if not np.isfinite(error):
        raise InputError("the fitted model is undefined on a few rows; leave them out, or set bounds")
    inexact = error > EXACT_ENOUGH * model.spread
    if job.weights is not None and job.loss is None and inexact and not stop[0]:
        question_weights(model, optimum.genes, job.weights)

    scoring = optimum.scoring
    scoring.calibrate(optimum.genes)
    derived = derived_quantities(job.derive, scoring.names)
    wald_is_exact = not (model.structure.nonlinear or optimum.objective.reweighted or derived or job.bounds)
    profile = inexact and not hurried and job.profile_work <= MAX_PROFILE_WORK and not wald_is_exact
    inference = estimate(scoring.regression, scoring.points(optimum.genes), derived, stop, profile=profile)
    # An exact fit has errors of the size of rounding, which would set any two values apart.
    distinct = DISTINCT if inexact or optimum.objective.known else DISTINCT * EXACT_ENOUGH / model.rounding
    fits = _with_equivalents(inference.groups, [*map(scoring.points, optimum.equivalents)], distinct)

    plain, remarks = _diagnosis(model, optimum, inference, stop) if inexact else (True, [])
    plain &= not inference.doubts.undetermined.any()
    remarks = [*inference.doubts.remarks(scoring.names, labels), *inference.remarks, *remarks]
    goodness = _goodness(model, optimum, fitted, inference.rank)
    if job.sigma is not None and optimum.objective.known:
        remarks += dispersion_remarks(goodness["chi_squared"], len(data) - inference.rank, "the sigmas")
    elif job.loss == "binomial" and job.weights is not None:
        pearson = float(np.square(optimum.objective.residuals(data.target, fitted, weights)).sum())
        remarks += dispersion_remarks(pearson, len(data) - inference.rank, "binomial errors")
    if job.loss == "binomial" and goodness["chi_squared"] < 1e-6 and np.isin(data.target, (0, 1)).all():
        plain, remarks = False, [SEPARATED, *remarks]
    objective = optimum.objective.fitted(data.target, fitted, weights, inference.rank)
    overall = inference.shared if labels else fits[0]
    return FitFindings(
        **dict(overall),
        **{name: getattr(job, name) for name in ("model", "target", "weights", "sigma", "group")},
        **goodness,
        **sampled(_plotted(model, table), job.keep_rows),
        formula=_formula(job.model, overall),
        error=error,
        rows=len(data),
        loss=objective.loss,
        objective=objective,
        interval_method="profile" if wald_is_exact or (profile and inference.profiled) else "wald",
        usual_weight=1.0 if job.loss == "binomial" else 1 / float(np.mean(1 / weights)),
        adequate=not hurried and (plain if job.tolerance is None else error <= job.tolerance * model.spread),
        groups=dict(zip(labels, _groups(model, optimum, fits, inference) if labels else (), strict=True)),
        remarks=remarks + [HURRIED] * hurried,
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


def _diagnosis(model: Model, optimum: Optimum, inference: Inference, stop: Flag) -> tuple[bool, list[str]]:
    """Whether the fit is an optimum that leaves only noise, and remarks on its residuals."""
    job, sample = model.job, model.data.excerpt(COMMON_ROWS)
    genes = optimum.genes[: len(sample.starts)]
    extreme = ((optimum.genes != 0) & (np.abs(np.log10(np.abs(optimum.genes))) > LARGEST_DECADE)).any()
    faults = [UNCONVERGED] * bool((extreme or not inference.converged) and not stop[0])
    faults += [PATTERN] * (pattern(model, sample, optimum.objective, genes) >= CLEAR)
    if job.loss not in (None, "squared") or job.sigma is not None or stop[0]:
        return not faults, faults
    sample = sample.excerpt(ADVICE_ROWS)
    noise = np.nan_to_num(inference.noise_ratios, posinf=1).clip(1e-3)[sample.groups]
    return not faults, faults + advice(
        model,
        sample.reweighted(sample.weights / noise**2),
        genes[: len(sample.starts)],
        stop,
        PATTERN in faults,
    )


def _goodness(model: Model, optimum: Optimum, fitted: Floats, rank: int) -> dict[str, Any]:
    data, weights = model.data, model.prior_weights(model.data)
    objective, error = (
        optimum.objective.fitted(data.target, fitted, weights),
        root_mean_square(data.target - fitted, data.weights),
    )
    spread = deviation(data.target, data.weights)
    misfit = float(objective.values(objective.misfit, data.target, fitted, weights).sum())
    return {
        "rss": error * error * model.mean_weight * len(data),
        "r_squared": 1 - (error / spread) ** 2 if spread else None,
        "aic": 2 * float(objective.costs(data.target, fitted, weights).sum())
        + 2 * (rank + objective.parameters),
        "chi_squared": 2 * misfit if objective.known else None,
        "parameter_count": rank,
    }


def _groups(model: Model, optimum: Optimum, fits: list[Estimates], inference: Inference) -> list[GroupFit]:
    data = model.data
    errors = model.spread * np.sqrt(data.means(model.residuals(optimum.genes, data) ** 2))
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
