"""The peers of the formula search, each on one thread and with the same operators, size and time."""

import multiprocessing
import os
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skerry_shared.record import Floats

OPERATORS = "add,sub,mul,div,square,sqrt,exp,log,sin,cos,tanh"  # and a power, which each names its own way
MAX_SIZE = 25
CLEAN_ROWS = 200  # with no noise, more rows would only slow them down
LEAST_NOISE = 1e-5  # of the target's deviation: Operon computes in 32 bits
UNLIMITED = 2**31 - 1
DIGITS = 40  # decimals in print, so that a constant of 1e-30 survives
EGGP_RESERVE = 5  # eggp stops searching this many seconds before its max_time
EGGP_PATIENCE = 25  # seconds past its budget: it then refits its front, and a generation can last minutes
EGGP_ATTEMPTS = 2
EGGP_POWERS = {"Square": 2, "Cube": 3, "Recip": -1}  # its functions that SymPy lacks


class Answer(NamedTuple):
    front: list[str]  # in SymPy's syntax
    predict: Callable[[Floats], Floats]  # by the peer's own choice from its front


def operon(X: Floats, y: Floats, names: list[str], noise: float, seconds: float, seed: int) -> Answer:
    """`noise` is the deviation of the errors, in the target's units, for its choice by description length."""
    from pyoperon.sklearn import SymbolicRegressor

    rows = slice(None if noise else CLEAN_ROWS)
    regressor = SymbolicRegressor(
        allowed_symbols=f"{OPERATORS},pow,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=10,
        population_size=300,
        tournament_size=3,
        max_length=MAX_SIZE,
        generations=UNLIMITED,
        max_evaluations=UNLIMITED,
        max_time=max(1, round(seconds)),
        uncertainty=[max(noise, LEAST_NOISE * float(y.std()))],
        n_threads=1,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):
        regressor.fit(np.asfortranarray(X[rows]), y[rows])
        front = [regressor.get_model_string(one["tree"], DIGITS, names) for one in regressor.pareto_front_]
    return Answer(front, regressor.predict)


def eggp(X: Floats, y: Floats, names: list[str], noise: float, seconds: float, seed: int) -> Answer:
    """Its other settings are its defaults. It takes no seed. A run that hangs is stopped and made again."""
    os.environ["GHCRTS"] = "-N1"  # one thread, in place of four
    from eggp import EGGP

    rows = slice(None if noise else CLEAN_ROWS)
    regressor = EGGP(
        nonterminals=f"{OPERATORS},power",
        maxSize=MAX_SIZE,
        gen=UNLIMITED,
        max_time=max(1, round(seconds)) + EGGP_RESERVE,
    )
    for _ in range(EGGP_ATTEMPTS):
        with multiprocessing.Pool(1) as pool:
            try:
                regressor = pool.apply_async(regressor.fit, (X[rows], y[rows])).get(seconds + EGGP_PATIENCE)
                break
            except multiprocessing.TimeoutError:
                print(f"eggp was stopped {EGGP_PATIENCE} s past its budget", flush=True)
    else:
        return Answer([], lambda X: np.full(len(X), np.nan))

    def respelled(word: re.Match[str]) -> str:
        if column := re.fullmatch(r"x(\d+)", word[0]):
            return names[int(column[1])]
        return f"Lambda(_u, _u**{EGGP_POWERS[word[0]]})" if word[0] in EGGP_POWERS else word[0].lower()

    front = [re.sub(r"\b[A-Za-z]\w*", respelled, text) for text in regressor.results["Expression"]]
    return Answer(front, regressor.predict)


PEERS = {"Operon": operon, "eggp": eggp}
