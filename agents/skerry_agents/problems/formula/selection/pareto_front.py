"""Pick one formula, and lay out the front around it."""

import math
from dataclasses import replace

import numpy as np

from skerry_agents.problems.contract import Flag
from skerry_agents.problems.formula.data.common_view import CommonView, nats_per_unit
from skerry_agents.problems.formula.evaluation.evaluator import genomes_of
from skerry_agents.problems.formula.evaluation.workspace import EXACT
from skerry_agents.problems.formula.genome.decoding import printable
from skerry_agents.problems.formula.islands.initial_solutions import fitted_starts
from skerry_agents.problems.formula.selection.linear_baseline import effective_rows, regression
from skerry_agents.problems.formula.selection.refitting import Candidate, Judge
from skerry_shared.evolution.population import Population
from skerry_shared.expression.printing import to_text
from skerry_shared.expression.tree import Expression, Number
from skerry_shared.models.formula.findings import FormulaFindings, FrontMember, ScoredStart

PLOTTED_ROWS = 2000
# What a formula must gain on linear regression, as a multiple of its own description length.
LAW_LIKE, CONVINCING = 2.0, 0.4
BENEFIT_OF_DOUBT = 1.5  # nats that a linear formula on fewer columns may be behind
IMMATERIAL = 0.003  # a formula that leaves so little of the variance needs no such test
SAME = 1 + 1e-9

RELATIVE = "The errors grow with the target, so the constants were fitted to relative errors."
AS_BEFORE = "The earlier formula stands. It was fitted to these rows, so it has no held-out error here."
NO_LAW = "No short formula clearly beats linear regression on these rows, so that is the pick."


def conclude(common: CommonView, champions: Population, stop: Flag) -> FormulaFindings:
    dataset, job = common.dataset, common.job
    judge = Judge.of(common, champions, hurried=bool(stop[0]))
    rivals: list[Candidate] = []
    if dataset.constant:
        pick = Candidate(Number(dataset.target[0]), 0.0, 0.0)
    else:
        pick, rivals = _pick(common, judge, judge.candidates(hurried=bool(stop[0])))
        pick = pick if stop[0] else judge.polished(pick)
        pick = _on_every_row(common, [pick, *sorted(rivals, key=lambda rival: rival.error)])
    remarks = [RELATIVE] if judge.relative and pick.loss > common.plan.resolution else []
    remarks += [NO_LAW] if pick.genomes is None and not dataset.constant else []
    if job.resumed and job.starts and (error := dataset.error(job.starts[0])) * SAME < pick.error:
        pick, remarks = Candidate(job.starts[0], error, math.inf), [AS_BEFORE]
    plotted = slice(None) if dataset.rows <= PLOTTED_ROWS else np.sort(common.shuffled[:PLOTTED_ROWS])
    return FormulaFindings(
        **dict(_member(pick)),
        target=job.target,
        rows=dataset.rows,
        held_out_rows=len(common.held_out),
        front=list(map(_member, _front(pick, rivals))),
        starts=[] if job.resumed or not job.starts else _scored_starts(common, judge),
        remarks=remarks,
        sample={name: dataset.table[name][plotted] for name in (job.target, *pick.formula.names())},
    )


def _pick(common: CommonView, judge: Judge, rivals: list[Candidate]) -> tuple[Candidate, list[Candidate]]:
    """The shortest description, if that meets the user's tolerance and is no fluke; and all the rivals."""
    dataset, inputs, tolerance = common.dataset, common.dataset.inputs, common.job.tolerance
    good = [rival for rival in rivals if tolerance and rival.error <= tolerance * dataset.deviation]
    best = min(good or rivals, key=lambda rival: rival.cost(len(judge.rows), inputs))
    if good or judge.relative or best.left_out < IMMATERIAL:
        return best, rivals
    plane = regression(common, judge.rows)
    if plane is None or plane.formula.size > (common.job.max_size or math.inf):
        return best, rivals

    evidence = effective_rows(plane.residuals)

    def beats_the_plane(rival: Candidate, margin: float) -> bool:
        gain = 0.5 * math.log((plane.left_out + EXACT) / (rival.left_out + EXACT))  # in nats for each row
        if rival.is_linear:
            return gain > -BENEFIT_OF_DOUBT / len(judge.rows)
        return gain > margin * nats_per_unit(evidence, inputs) * rival.complexity / evidence

    if beats_the_plane(best, LAW_LIKE):
        return best, rivals
    held_out = math.sqrt(plane.left_out) * dataset.deviation
    if len(common.held_out) and (blind := regression(common, common.searched[: len(judge.rows)])):
        held_out = dataset.error(blind.formula, common.held_out)
    linear = Candidate(
        plane.formula, dataset.error(plane.formula, judge.scoring_rows), held_out, plane.left_out
    )
    wary = sorted(rivals, key=lambda rival: rival.cost(evidence, inputs))
    contenders = [wary[0], *(rival for rival in wary if rival.is_linear)]
    pick = next((rival for rival in contenders if beats_the_plane(rival, CONVINCING)), linear)
    return pick, [*rivals, linear]


def _on_every_row(common: CommonView, choices: list[Candidate]) -> Candidate:
    """The first that is defined on the whole table, with its error there. A constant always is."""
    errors = ((choice, common.dataset.error(choice.formula)) for choice in choices)
    return next(replace(choice, error=error) for choice, error in errors if error < math.inf)


def _front(pick: Candidate, rivals: list[Candidate]) -> list[Candidate]:
    """The pick, and before and after it each formula that is more accurate than all smaller ones."""
    front: list[Candidate] = []
    fitting = [
        rival
        for rival in rivals
        if (rival.formula.size < pick.formula.size and rival.error > pick.error)
        or (rival.formula.size > pick.formula.size and rival.error < pick.error and pick.loss > EXACT)
    ]
    for rival in sorted([pick, *fitting], key=lambda rival: (rival.formula.size, rival.error)):
        if not front or rival.error < front[-1].error:
            front.append(rival)
    return front


def _member(candidate: Candidate) -> FrontMember:
    formula = candidate.formula
    return FrontMember(
        formula=to_text(formula),
        error=candidate.error,
        size=formula.size,
        held_out_error=candidate.held_out_error,
    )


def _scored_starts(common: CommonView, judge: Judge) -> list[ScoredStart]:
    def error(formula: Expression) -> float:
        return common.dataset.error(formula, judge.scoring_rows)

    scored = []
    attempts = fitted_starts(common, common.dataset.lanes(judge.rows))
    for row, start in enumerate(common.job.starts):
        best, fitted = min(attempts, key=lambda attempt: attempt.cost[row]), start
        if best.cost[row] < math.inf:
            fitted = min(
                start, printable(genomes_of(best)[row], common.dataset, {}, common.job) or start, key=error
            )
        texts = {"formula": to_text(start), "fitted": to_text(fitted)}
        scored.append(ScoredStart(**texts, error=error(start), fitted_error=error(fitted)))
    return scored
