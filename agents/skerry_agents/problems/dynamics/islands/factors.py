"""New terms by matching pursuit: many functions of a few variables, each times many cofactors, at once.

A factor is an outer function of an inner one. Their constants are drawn on the scale of the data, and one
matrix product gives what each product would take off the residuals.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from skerry_agents.problems.dynamics.search.rates import SLOT, Rate, Term, expanded
from skerry_agents.problems.dynamics.search.weak_form import WeakForm, linearised
from skerry_shared.expression.evaluation import values_of
from skerry_shared.expression.grammar import parse
from skerry_shared.expression.rewriting.simplification import Monomial, sum_of
from skerry_shared.expression.tree import Apply, Expression, Name, apply
from skerry_shared.record import Floats

POINTS, DRAWS = 128, 16
INDEPENDENT = 1e-11  # the least share of a product's square that the other terms must leave
NEARLY_ONE = 1.01
ROWS = 24  # that the points count for, so that a plain term is tried before an intricate one
WHIM = 4.0  # nats by which a function's price may vary, so that each move favours others
ROUGH = 1e-3  # of the residuals' squares: what drawn constants leave in any case

# For a function of u: `a` and `b` scale and shift it, `c` lies among its values, `d` and `e` below and above.
_OUTER = (
    *("u", "1/u", "sqrt(u)", "log(u)", "abs(u)", "exp(u)", "exp(-u)", "sin(u)", "cos(u)", "tanh(u)"),
    *("exp(a*u)", "sin(a*u)", "cos(a*u)", "tanh(a*u)", "sin(a*u + b)", "tanh(a*u + b)", "abs(u - c)"),
    *("1/(u - d)", "1/(e - u)", "sqrt(u - d)", "log(u - d)", "(u - d)^k", "(e - u)^k"),
)
_INNER = ("x", "x^2", "1/x", "x^p", "exp(q*x)"), ("x*y", "x - y", "x + r*y", "x/y", "y/x")
OUTER, INNER = list(map(parse, _OUTER)), [list(map(parse, some)) for some in _INNER]


def matching_terms(
    form: WeakForm,
    context: Sequence[Term],
    variables: Sequence[str],
    cofactors: Sequence[Term],
    rng: np.random.Generator,
) -> Iterator[Term]:
    """Terms with a factor in these one or two variables, by how well each would complete the `context`."""
    points = rng.permutation(len(form.middles))[:POINTS]
    columns = {name: column[form.middles[points]] for name, column in form.sample.columns.items()}
    inner, leaves = INNER[len(variables) - 1], dict(zip("xy", map(columns.get, variables), strict=False))
    constants = _inner_constants(columns[variables[0]], columns[variables[-1]], len(inner), rng)
    own = [{**leaves, **{name: draws[i] for name, draws in constants.items()}} for i in range(len(inner))]
    shape = len(inner), DRAWS, len(points)
    u = np.array([np.broadcast_to(values_of(*pair), shape[1:]) for pair in zip(inner, own, strict=True)])
    constants |= _outer_constants(u, rng)
    factors = np.array([values_of(outer, {"u": u, **constants}) for outer in OUTER])

    weights = form.weights[points]
    left = _shares_left(
        factors.reshape(-1, len(points)),
        linearised(cofactors, columns)[: len(cofactors)] * weights,
        linearised(context, columns) * weights,
        form.slopes[points] * weights,
    ).reshape(len(OUTER), len(inner), DRAWS, -1)
    prices = [[form.sample.price(_as_term(one)) for one in some] for some in (OUTER, inner)]
    prices = [list(own + rng.choice([0, WHIM]) * rng.standard_normal(len(own))) for own in prices]
    prices.append([form.sample.price(term) for term in cofactors])
    nats = ROWS / 2 * np.log(left.min(axis=2) + ROUGH) + sum(np.ix_(*prices))

    names = dict(zip("xy", map(Name, variables), strict=False))
    for i, j, k in zip(*np.unravel_index(np.argsort(nats, axis=None), nats.shape), strict=True):
        if not np.isfinite(nats[i, j, k]):
            return
        with suppress(ArithmeticError, ValueError):  # some constant is beyond floats
            drawn = {name: float(draws[j, left[i, j, :, k].argmin(), 0]) for name, draws in constants.items()}
            factor = OUTER[i].substituted({"u": inner[j].substituted({**drawn, **names}), **drawn})
            for term in Rate.of(cofactors[k].filled() * factor).terms[:1]:
                yield from {one.key: one for one in (loosened(term), term)}.values()


def loosened(term: Term) -> Term:
    """With a free scale for each part of the argument of a wave, step or exponential, and a free shift."""

    def freed(node: Expression) -> Expression:
        if not isinstance(node, Apply) or node.operator not in ("exp", "sin", "cos", "tanh"):
            return node
        parts = [one.times(NEARLY_ONE) for one in expanded(node.operands[0])]
        shifted = node.operator == "exp" or any(not one.powers for one in parts)
        return apply(node.operator, sum_of(parts + [Monomial(NEARLY_ONE - 1, {})] * (not shifted)))

    with suppress(ArithmeticError, ValueError, IndexError):  # some constant is beyond floats
        return Rate.of(term.filled().rewritten(freed)).terms[0]
    return term


@cache
def _as_term(function: Expression) -> Term:
    constants = {*function.names()} - {*"uxy"}
    return Term(function.substituted(dict.fromkeys(constants, SLOT)), (1.0,) * len(constants))


def _shares_left(factors: Floats, cofactors: Floats, context: Floats, target: Floats) -> Floats:
    """Of the squares that the `context` leaves of the target, by each factor times each cofactor."""
    factors, cofactors, context = map(_normalised, (factors, cofactors, context))
    basis = np.linalg.qr(context.T)[0]
    residuals = _normalised((target - basis @ (basis.T @ target))[None])
    probes = np.concatenate([residuals, basis.T])[:, None] * cofactors
    products = (factors @ probes.reshape(-1, len(target)).T).reshape(len(factors), -1, len(cofactors))
    squares = np.square(factors) @ np.square(cofactors).T
    free = squares - np.einsum("fbc,fbc->fc", products[:, 1:], products[:, 1:])
    return np.where(free > INDEPENDENT * squares, (1 - products[:, 0] ** 2 / free).clip(0), np.inf)


def _normalised(rows: Floats) -> Floats:
    """Each of length 1, or all zeros if it is undefined anywhere."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled = rows / lengths[:, None]
    scaled[~((lengths > 0) & (lengths < np.inf))] = 0
    return np.asarray(scaled)


def _inner_constants(x: Floats, y: Floats, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    shape = count, DRAWS, 1
    q, r = _signed(0.3, 5, shape, rng) / x.std(), _signed(0.2, 5, shape, rng) * x.std() / y.std()
    return {"p": rng.uniform(0.2, 5, shape), "q": np.nan_to_num(q), "r": np.nan_to_num(r)}


def _outer_constants(u: Floats, rng: np.random.Generator) -> Mapping[str, Floats]:
    spread = u.std(axis=2, keepdims=True)
    a, gap = _signed(0.2, 10, spread.shape, rng) / spread, abs(_signed(0.01, 10, spread.shape, rng)) * spread
    c = np.take_along_axis(u, rng.integers(u.shape[2], size=spread.shape), axis=2)
    ends = {"d": u.min(axis=2, keepdims=True) - gap, "e": u.max(axis=2, keepdims=True) + gap}
    return {"a": a, "b": -a * c, "c": c, **ends, "k": rng.uniform(-2.5, 2.5, spread.shape)}


def _signed(least: float, most: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Of either sign, and even in the logarithm: a Latin hypercube over the draws."""
    shares = (rng.random(shape).argsort(axis=1) + rng.random(shape)) * 2 / DRAWS - 1
    return np.asarray(np.copysign(least * (most / least) ** np.abs(shares), shares))
