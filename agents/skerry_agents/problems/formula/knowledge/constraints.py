"""Write a job's columns, operators, prices, units and template into the search space of its kernels."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from skerry_agents.problems.formula.data.dataset import Dataset
from skerry_agents.problems.formula.genome import search_space as numbers
from skerry_agents.problems.formula.genome.complexity import COLUMN_PRICE, GROUP_PRICE, TERM_PRICE
from skerry_agents.problems.formula.genome.function_set import deck, function_set, lowered_function_set
from skerry_agents.problems.formula.genome.genes import COLUMN, GROUP, KINDS, TERM
from skerry_agents.problems.formula.genome.search_space import SearchSpace, Unknown
from skerry_agents.problems.formula.knowledge.template_analysis import analysis
from skerry_agents.regression.lowering import set_recipe
from skerry_shared.expression.tree import Expression, Name
from skerry_shared.models.formula.job import FormulaJob
from skerry_shared.models.formula.knowledge.operator_rules import read_nesting, read_prices
from skerry_shared.models.formula.knowledge.template import Template, column_name
from skerry_shared.models.formula.knowledge.units import Unit, dimension_matrix

ARITHMETIC = {
    "add": numbers.ADDITION,
    "mul": numbers.MULTIPLICATION,
    "div": numbers.DIVISION,
    "sqrt": numbers.ROOT,
    "pow": numbers.POWER,
}


def set_up(space: SearchSpace, job: FormulaJob, dataset: Dataset) -> None:
    functions, recipes = lowered_function_set(job.define)
    np.asarray(space.columns)[: len(dataset.columns)] = dataset.columns
    np.asarray(space.functions)[:] = functions
    np.asarray(space.recipes)[: len(recipes)] = recipes
    space.prices[:] = _prices(job.prices, job.define)
    space.max_nodes = job.max_size or np.iinfo(np.int32).max
    for space.nesting_rules, rule in enumerate(read_nesting(job.nesting, job.define), 1):
        bits = _bits(rule.inner, job.define), _bits(rule.outer, job.define)
        np.asarray(space.nesting)[space.nesting_rules - 1] = *bits, rule.most
    restrict(space, job, job.allowed)
    if job.column_units:
        _set_units(space, job, dataset)
    if template := dataset.job.bound_template:  # the dataset of a gap in the template has none
        _set_template(space, template, dataset)
    else:
        whole, space.unknown_count = space.unknowns[0], 1
        _set_columns(whole, np.arange(dataset.inputs))
        whole.positions[dataset.inputs :], whole.linear = (
            0,
            True,
        )  # a start may use a column that is never drawn


def restrict(space: SearchSpace, job: FormulaJob, operators: frozenset[str]) -> None:
    """To those of these operators that the job allows. What the user defines or lists is never left out."""
    listed = job.operators is not None
    np.asarray(space.functions)["allowed"], space.deck[:] = _choices(
        operators, job.allowed, listed, job.define
    )
    allowed = operators & job.allowed
    space.adds, space.multiplies, space.divides = (
        bool({"add", "sub"} & allowed),
        "mul" in allowed,
        "div" in allowed,
    )
    space.roots, space.powers = bool({"sqrt", "pow"} & allowed), "pow" in allowed


def forbid_nested_functions(space: SearchSpace) -> None:
    functions = (1 << KINDS) - (1 << GROUP + 1)
    np.asarray(space.nesting)[space.nesting_rules] = functions, functions, 0
    space.nesting_rules += 1


@lru_cache(maxsize=256)
def _choices(
    wanted: frozenset[str], permitted: frozenset[str], listed: bool, define: str | None
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    allowed, drawn = np.arange(KINDS) <= GROUP, []
    for kind, primitive in function_set(define).items():
        operator = primitive.operator
        usual = operator is not None and operator.popularity > 0
        asked = operator is None or (listed and not usual and primitive.name in permitted)
        allowed[kind] = asked or primitive.name in wanted & permitted
        drawn += [kind] * (asked or (usual and bool(allowed[kind])))
    return allowed, deck(drawn, define)


def _numbered(define: str | None) -> dict[str, int]:
    return ARITHMETIC | {primitive.name: kind for kind, primitive in function_set(define).items()}


def _bits(names: Iterable[str], define: str | None) -> int:
    return sum(1 << _numbered(define)[name] for name in names)


@lru_cache(maxsize=16)
def _prices(text: str | None, define: str | None) -> NDArray[np.int64]:
    prices = np.zeros(numbers.POWER + 1, np.int64)
    prices[[TERM, COLUMN, GROUP]] = TERM_PRICE, COLUMN_PRICE, GROUP_PRICE
    for kind, primitive in function_set(define).items():
        prices[kind] = primitive.price
    for name, price in read_prices(text, define).items():
        prices[_numbered(define)[name]] = price
    return prices


def _set_units(space: SearchSpace, job: FormulaJob, dataset: Dataset) -> None:
    units = [
        job.column_units.get(name, Unit()) for name in (*job.targets, *(axis.name for axis in dataset.axes))
    ]
    matrix = dimension_matrix(units)
    projected = np.random.default_rng(0).uniform(1, 2, len(matrix)) @ matrix
    space.has_units, space.target_dimension = bool(matrix.size), projected[0]
    space.coherent = True
    space.dimensions[: len(dataset.axes)] = projected[1:]
    # Plain numbers are then those that are plain in coherent units: sin(angle), for an angle in degrees.
    np.asarray(space.columns)["log_scale"][: len(dataset.axes)] += [unit.log_scale for unit in units[1:]]


def _set_columns(unknown: Unknown, columns: NDArray[np.intp]) -> None:
    unknown.count = len(columns)
    unknown.columns[: len(columns)] = columns
    unknown.positions[:] = -1
    unknown.positions[columns] = np.arange(len(columns))


def _set_template(space: SearchSpace, template: Template, dataset: Dataset) -> None:
    scales, linear, gauges, _ = analysis(dataset)
    columns = {axis.name: column for column, axis in enumerate(dataset.axes)}
    space.unknown_count = len(template.unknowns)
    for place, names in enumerate(template.unknowns.values()):
        unknown = space.unknowns[place]
        _set_columns(
            unknown, np.array([columns[name] for name in names if columns[name] < dataset.inputs], np.intp)
        )
        unknown.linear, unknown.scale_free = linear[place], place in gauges

    in_user_units: dict[str, Expression] = {}
    inputs = template.frame.names()
    for name, given in zip(inputs, space.template.inputs, strict=False):
        if name not in template.calls:
            given.column, axis = columns[name], dataset.axes[columns[name]]
            in_user_units[name] = axis.origin + axis.scale * Name(name)
            continue
        call = template.calls[name]
        given.column, given.unknown = -1, list(template.unknowns).index(call.function)
        in_user_units[name] = scales[given.unknown] * Name(name)
        for formal, actual in zip(
            template.unknowns[call.function], map(column_name, call.arguments), strict=True
        ):
            if formal != actual:
                old, new = dataset.axes[columns[formal]], dataset.axes[columns[actual]]
                change = (
                    columns[formal],
                    columns[actual],
                    new.scale / old.scale,
                    (new.origin - old.origin) / old.scale,
                )
                np.asarray(given.substitutions)[given.count] = change
                given.count += 1
    space.template.count = len(inputs)
    set_recipe(
        space.template.recipe, template.frame.substituted(in_user_units) / dataset.target_scale, inputs
    )
