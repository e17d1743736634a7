"""Write up a selection: the pick with its errors, the front, and what a reader should know of them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skerry_agents.problems.formula.data.common_view import CommonView
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.islands.initial_solutions import start_attempts
from skerry_agents.problems.formula.selection.linear_baseline import standardised
from skerry_agents.problems.formula.selection.pareto_front import Selection
from skerry_agents.problems.formula.selection.refitting import SCORING_ROWS, Candidate, Model, Refitter
from skerry_shared.errors import listed
from skerry_shared.expression.printing import quoted, to_text
from skerry_shared.expression.rewriting.simplification import fold_signs
from skerry_shared.expression.tree import ONE, Expression, Number
from skerry_shared.models.formula.findings import FormulaFindings, FrontMember, GroupFormula, ScoredStart
from skerry_shared.record import Floats
from skerry_shared.regression.diagnostics import check_weights
from skerry_shared.regression.findings import sampled
from skerry_shared.regression.objective import Objective, thinned

PLOTTED_ROWS = 2000
SAME_COST = 1e-7  # nats for each row

AS_BEFORE = "The earlier formula stands. It was fitted to these rows, so it has no held-out error here."
NO_LAW = "No short formula clearly beats {} regression on these rows, so that is the pick."


def is_solution(selection: Selection) -> bool:
    """Whether the pick meets the user's tolerance or, without one, the digits of every row."""
    common = selection.refitter.common
    if common.job.tolerance is not None:
        return selection.pick.error <= common.job.tolerance * common.dataset.deviation
    return selection.refitter.meets_the_digits(selection.pick.model)


def findings_of(selection: Selection, hurried: bool) -> FormulaFindings:
    selection = _no_worse_than_before(selection)
    pick, objective, common = selection.pick, selection.refitter.objective, selection.refitter.common
    job, exact = common.job, is_solution(selection)
    y, f, w = _observed(pick.model, common)
    if job.weights and job.loss == "auto" and not (exact or hurried or objective.known):
        _ask_about_weights(job.weights, pick.model, common)
    chi_squared = float(w @ (y - f) ** 2) if job.sigma else None
    some_y, some_f, some_w = thinned(y, f, w)
    objective = objective.fitted(some_y, some_f, some_w)
    members = [_member(candidate, pick, objective) for candidate in selection.front()]
    own = _member(pick, pick, objective)
    used = {common.features.get(name) for name in pick.model.formula.names()}
    shown = [name for name in (job.targets[0], *common.features.values(), job.weights, job.sigma) if name]
    shown = [name for name in dict.fromkeys(shown) if name in used or name not in common.features.values()]
    return FormulaFindings(
        **own.model_dump(exclude={"score", "constants"}),
        **job.model_dump(include={"weights", "sigma", "group", "classes"}),
        **dict(
            job.with_quantities(pick.model.own_terms, objective.response(pick.model.formula), job.targets[0])
        ),
        **sampled(common.sample(shown, PLOTTED_ROWS), job.keep_rows),
        target=job.targets[0],
        rows=len(y),
        loss=objective.loss,
        objective=objective.for_response(),
        exact=exact,
        chi_squared=chi_squared,
        held_out_rows=len(common.held_out),
        unseen_below=common.unseen_below,
        held_out_by=common.held_out_by if len(common.held_out) else None,
        front=members,
        starts=[] if job.resumed or not job.starts else _scored_starts(selection.refitter),
        indicators=common.indicators,
        groups={
            label: GroupFormula(
                formula=to_text(fold_signs(pick.model.response(objective).substituted(values))),
                parameters=dict(values),
            )
            for label, values in pick.model.constants.items()
        },
        remarks=[
            *(() if exact else _on_errors(common, objective, y, f, w)),
            *_on_the_pick(selection, len(y)),
        ],
    )


def _observed(model: Model, common: CommonView) -> tuple[Floats, Floats, Floats]:
    whole = model.on(common.whole)
    return whole.target, whole.values(model.formula, slice(None)), whole.prior(slice(None))


def _ask_about_weights(name: str, model: Model, common: CommonView) -> None:
    """A linear correction stands in for a fit with other weights."""
    dataset, rows = model.on(common.whole), slice(SCORING_ROWS)
    f = dataset.values(model.formula, rows)
    with np.errstate(all="ignore"):
        terms = standardised(np.array([f, *(dataset.table[one][rows] for one in model.formula.names())]))[0]
    design, misses = np.vstack([terms, np.ones(len(f))]).T, dataset.target[rows] - f

    def refit(weights: Floats) -> Floats:
        roots = np.sqrt(weights / weights.max())
        return np.asarray(misses - design @ np.linalg.lstsq(design * roots[:, None], misses * roots)[0])

    check_weights(name, dataset.prior(rows), misses, refit)


def _no_worse_than_before(selection: Selection) -> Selection:
    """A resumed search keeps the earlier formula if that fits better, by the kind of error that now holds."""
    refitter, pick, common = selection.refitter, selection.pick, selection.refitter.common
    if not (common.job.resumed and common.job.starts) or common.job.group:
        return selection
    earlier = Model(refitter.objective.link(common.job.starts[0]))

    def cost(model: Model) -> float:
        observed = _observed(model, common)
        return float(refitter.objective.rescaled(*observed).costs(*observed).mean())

    if not cost(earlier) < cost(pick.model) - SAME_COST:
        return selection
    error = refitter.error(earlier, common.whole)
    if _shape(earlier.formula) == _shape(pick.model.formula):  # so it has the same scores
        return replace(selection, pick=replace(pick, model=earlier, error=error))
    return replace(selection, pick=Candidate(earlier, error))


def _shape(formula: Expression) -> Expression:
    return formula.rewritten(lambda node: ONE if isinstance(node, Number) else node)


def _member(candidate: Candidate, pick: Candidate, objective: Objective) -> FrontMember:
    formula = candidate.model.response(objective)
    return FrontMember(
        formula=to_text(formula),
        error=candidate.error,
        size=formula.size,
        held_out_error=candidate.held_out_error,
        score=candidate.score - pick.score if pick.score < math.inf else None,
        constants={label: dict(values) for label, values in candidate.model.constants.items()},
    )


def _on_errors(common: CommonView, objective: Objective, y: Floats, f: Floats, w: Floats) -> Iterator[str]:
    job = common.job
    if job.sigma and not objective.reweighted:
        yield f"Chi-squared is {w @ (y - f) ** 2:.4g} on {len(y):,} rows, with the sigmas in {job.sigma!r}."
        return
    remark = f"The fit assumes {objective.description} (loss: {objective.loss})"
    if objective.two_classes:
        event = job.classes[1] if job.classes else "1"
        remark += f", and the formula is the probability that {quoted(job.targets[0])} is {event}"
    yield "; ".join(filter(None, [remark, objective.summary(y, f, w)])) + "."


def _on_the_pick(selection: Selection, rows: int) -> Iterator[str]:
    pick, common = selection.pick, selection.refitter.common
    names = pick.model.formula.names()
    if pick.genomes is None:
        objective = selection.refitter.objective
        linear = "logistic" if objective.two_classes else "log-linear" if objective.log_link else "linear"
        yield NO_LAW.format(linear) if pick.score < math.inf else AS_BEFORE
    meanings = [
        f"{quoted(name)} is 1 where {quoted(column)} is {label}"
        for column, own in common.indicators.items()
        for label, name in own.items()
        if name in names
    ]
    if meanings:
        yield f"{'; '.join(meanings)}; and 0 elsewhere."
    for label in (label for label in common.columns.labels if label not in names):
        yield f"{label!r} only numbers groups; --group {quoted(label)} gives each its own constants."
    if sparse := list(dict.fromkeys(map(common.features.__getitem__, common.columns.too_sparse))):
        yield f"Not worth their gaps, so used only if named among the features: {listed(sparse)}."
    if rows < common.whole.rows:
        yield f"Rows left out for a missing input of the formula: {common.whole.rows - rows:,}."


def _scored_starts(refitter: Refitter) -> list[ScoredStart]:
    common, view = refitter.common, refitter.view

    def error(formula: Expression) -> float:
        return Model(formula).on(common.distinct).error(formula, slice(SCORING_ROWS))

    scored = []
    attempts = [
        view.fit(refitter.evaluator, one, **changes).population
        for one, changes in start_attempts(common, view)
    ]
    for row, start in enumerate(common.job.starts):
        best, fitted = min(attempts, key=lambda attempt: attempt.cost[row]), start
        if best.cost[row] < math.inf and (
            own := printable(genomes_of(best)[row], common.dataset, {}, common.job)
        ):
            fitted = refitter.objective.response(own)
            fitted = fitted if refitter.objective.reweighted else min(start, fitted, key=error)
        texts = {"formula": to_text(start), "fitted": to_text(fitted)}
        scored.append(ScoredStart(**texts, error=error(start), fitted_error=error(fitted)))
    return scored
