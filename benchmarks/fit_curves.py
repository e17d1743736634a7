"""Curves with known parameters, of the sorts that scientists fit and that local optimisers miss."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse
from skerry_shared.record import Floats

Inputs = Callable[[Generator], dict[str, Floats]]


@dataclass(frozen=True)
class Case:
    name: str
    model: str
    data: dict[str, Floats]  # the target is y
    truth: dict[str, float]
    rss: float  # a fit counts if it gets down to this
    standard_errors: dict[str, float] | None = None


def even(low: float, high: float, rows: int) -> Inputs:
    return lambda _: {"x": np.linspace(low, high, rows)}


def decades(low: float, high: float, rows: int) -> Inputs:
    return lambda _: {"x": np.geomspace(low, high, rows)}


def scattered(rows: int, **ranges: tuple[float, float]) -> Inputs:
    return lambda rng: {name: rng.uniform(low, high, rows) for name, (low, high) in ranges.items()}


def gauss(k: int) -> str:
    return f"a{k}*exp(-(x-m{k})^2/(2*s{k}^2))"


def lorentz(k: int) -> str:
    return f"a{k}*s{k}^2/((x-m{k})^2+s{k}^2)"


# name: (model, true parameters in order of appearance, inputs, noise as a share of the curve's spread)
Curves = dict[str, tuple[str, list[float], Inputs, float]]

# fmt: off
DEVELOPMENT: Curves = {
    "narrow_peak": (f"{gauss(1)} + c", [5, 6562.8, 0.4, 1], even(6000, 7000, 4000), 0.3),
    "far_lorentzian": ("a/(1+((x-m)/w)^2) + b*x + c", [-3e-6, 9.192631e9, 40, 1e-10, 0.1],
                       even(9.19262e9, 9.19264e9, 1500), 0.05),
    "five_peaks": (" + ".join(map(gauss, range(5))),
                   [3, 1120, 4, 1, 1340, 9, 7, 1365, 3, 2, 1700, 25, 0.8, 1930, 2],
                   even(1000, 2000, 1000), 0.05),
    "doublet": (f"{lorentz(1)} + {lorentz(2)} + c", [2, 0.05, 588.995, 1, 0.08, 589.592, 0.2],
                even(570, 610, 2000), 0.1),
    "fast_sine": ("a*sin(w*x+p) + c", [2, 71.3, 1, 5], even(0, 100, 5000), 1.0),
    "uneven_period": ("a*sin(2*pi*(x-t0)/P) + c", [56, 2450003, 4.2308, -3],
                      scattered(120, x=(2450000, 2451000)), 0.2),
    "three_tones": ("a1*sin(w1*x+p1) + a2*sin(w2*x+p2) + a3*sin(w3*x+p3)",
                    [1, 13, 0.3, 0.5, 13.9, 2, 0.1, 47, -1], even(0, 30, 900), 0.1),
    "ring_down": ("a*exp(-x/tau)*cos(2*pi*f*x+p) + c", [3e-3, 2e-7, 8.7e7, 0.5, 1e-4],
                  even(0, 1e-6, 1000), 0.1),
    "chirp": ("a*sin(w*x + k*x^2 + p)", [1, 3, 0.4, 1], even(0, 20, 600), 0.1),
    "arrhenius": ("A*exp(-E/(8.314*x))", [1e11, 8.5e4], even(300, 420, 25), 0.01),
    "diode": ("I0*(exp(x/(n*0.02585)) - 1)", [1e-12, 1.4], even(0.1, 0.75, 40), 0.005),
    "tiny_and_huge": ("a*exp(-k*x) + c", [1e11, 1e-7, 3e9], even(0, 5e7, 60), 0.02),
    "hill": ("b + (t-b)/(1+(K/x)^n)", [4, 98, 3e-8, 1.7], decades(1e-11, 1e-4, 24), 0.04),
    "logistic_years": ("L/(1+exp(-k*(x-x0)))", [3e8, 0.31, 2007], even(1980, 2024, 45), 0.02),
    "planck": ("a/(x^5*(exp(b/x) - 1))", [3.7e-16, 2.5e-6], even(2e-7, 3e-6, 80), 0.02),
    "critical": ("a*(Tc-x)^b", [1.4, 647.1, 0.326], even(600, 646.9, 50), 0.01),
    "three_decays": ("a1*exp(-x/t1) + a2*exp(-x/t2) + a3*exp(-x/t3)", [5, 2e-9, 2, 3e-8, 0.5, 9e-7],
                     decades(1e-10, 5e-6, 150), 0.005),
    "resonance": ("a/sqrt((w^2-x^2)^2 + (g*x)^2)", [1e9, 32768, 12], even(32000, 33500, 600), 0.05),
    "double_slit": ("a*cos(k*(x-m))^2*exp(-((x-m)/s)^2)", [7, 9000, 1e-3, 4e-3],
                    even(-0.01, 0.01, 500), 0.05),
    "spot": ("a*exp(-((x-mx)^2+(z-mz)^2)/s^2) + c", [900, 412, 1633, 6, 100],
             scattered(3000, x=(350, 500), z=(1550, 1700)), 0.1),
    "cobb_douglas": ("A*x^a*z^b", [1e-3, 0.7, 0.35], scattered(80, x=(1e3, 1e6), z=(1e7, 1e10)), 0.03),
    "kink": ("a + b*x + c*abs(x-k)", [1, 0.02, 0.05, 1987], even(1900, 2020, 121), 0.05),
    "growth": ("a*r^x + c", [120, 1.004, 30], even(0, 900, 70), 0.02),
    "two_steps": ("c + a1*tanh((x-m1)/s1) + a2*tanh((x-m2)/s2)", [0, 1, 10230, 3, -0.4, 10710, 20],
                  even(1e4, 1.1e4, 700), 0.05),
}

# Not looked at while the search was tuned.
HELD_OUT: Curves = {
    "antoine": ("10^(A - B/(C+x))", [8.07, 1730.6, 233.4], even(1, 100, 30), 0.002),
    "gompertz": ("a*exp(-b*exp(-c*x))", [2e9, 14, 3e-5], even(0, 3e5, 40), 0.02),
    "weibull": ("1 - exp(-((x-g)/s)^k)", [950, 4e3, 2.3], even(1000, 1e4, 60), 0.02),
    "morse": ("D*(1-exp(-a*(x-r)))^2 + c", [7.6e-19, 1.9e10, 7.4e-11, -7.6e-19],
              even(4e-11, 4e-10, 50), 0.01),
    "sellmeier": ("sqrt(1 + B1*x^2/(x^2-C1) + B2*x^2/(x^2-C2))", [1.27, 0.0087, 1.01, 103.6],
                  even(0.3, 2.5, 60), 0.001),
    "bateman": ("D*ka/(ka-ke)*(exp(-ke*(x-t0)) - exp(-ka*(x-t0)))", [12, 1.5, 0.09, 0.3],
                decades(0.5, 48, 16), 0.02),
    "fano": ("a*(q+(x-E)/g)^2/(1+((x-E)/g)^2) + c", [2, -2.7, 60150, 19, 1], even(59000, 62000, 800), 0.05),
    "lognormal": ("a/x*exp(-(log(x)-m)^2/(2*s^2))", [1e-4, -14, 0.3], decades(1e-8, 1e-4, 120), 0.03),
    "sinc": ("a*(sin(k*(x-m))/(k*(x-m)))^2 + c", [4, 2.2, 131.03, 0.1], even(100, 150, 600), 0.05),
    "modulated": ("a*(1+m*cos(u*x+q))*cos(w*x+p)", [2, 0.6, 310, 1, 6200, -2], even(0, 0.2, 2000), 0.2),
    "seasons": ("a + b*exp(k*(x-1958)) + c*sin(2*pi*x/P+p)", [257, 57, 0.016, 2.9, 1.0003, 0.4],
                even(1958, 2024, 790), 0.02),
    "packet": ("a*exp(-((x-m)/s)^2)*sin(w*x+p)", [1e-21, 16.4, 0.08, 610, 1], even(14, 18, 4000), 0.3),
    "peaks_on_decay": (f"b*exp(-k*x) + {gauss(1)} + {gauss(2)} + {gauss(3)}",
                       [900, 2e-3, 300, 662, 6, 60, 1173, 8, 45, 1332, 9], even(50, 2000, 2048), 0.02),
    "substrate": ("V*x/(Km + x + x^2/Ki)", [3e-7, 2e-5, 4e-3], decades(1e-6, 0.1, 20), 0.03),
    "stretched": ("a*exp(-(x/t)^b) + c", [1, 3e4, 0.55, 0.1], decades(1, 1e7, 70), 0.01),
    "broken_power": ("a*x^p/(1+(x/k)^q)", [1e11, -1.1, 3e6, 1.6], decades(5e5, 1e8, 90), 0.002),
    "plane_wave": ("a*cos(kx*x + kz*z + p)", [1, 2.1, -3.4, 0.7], scattered(600, x=(0, 10), z=(0, 10)), 0.2),
    "harmonics": ("c + a1*sin(w*x+p1) + a2*sin(2*w*x+p2) + a3*sin(3*w*x+p3)",
                  [12, 0.3, 11.1, 1, 0.5, 2, 0.2, 0], scattered(250, x=(0, 60)), 0.1),
}

LARGE: Curves = {
    "million_decay": ("a*exp(-k*x) + c", [3, 0.02, 1], scattered(10**6, x=(0, 200)), 0.2),
    "million_line": (f"b*x + c + {gauss(1)}", [1e-3, 2, 4, 7312.5, 0.3], even(0, 1e4, 10**6), 0.05),
    "million_sine": ("a*sin(w*x+p) + c", [1, 2764.6, 1, 0], even(0, 100, 10**6), 1.0),
}
# fmt: on


def drawn(curves: Curves, seed: int) -> Iterator[Case]:
    """Noisy data for each curve, with the sum of squares that its true parameters leave."""
    for name, (model, values, inputs, noise) in curves.items():
        rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        columns = inputs(rng)
        formula = parse(model)
        truth = dict(zip([name for name in formula.names() if name not in columns], values, strict=True))
        clean = evaluate(formula, {**columns, **truth}, len(columns["x"]))
        errors = noise * clean.std() * rng.standard_normal(len(clean))
        yield Case(name, model, {**columns, "y": clean + errors}, truth, float(errors @ errors))
