"""How to search for each kind of model."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skerry_agents.problems.contract import Problem

PROBLEMS = {
    "formula": f"{__name__}.formula.problem:FormulaProblem",
    "fit": f"{__name__}.fit.problem:FitProblem",
    "forecast": f"{__name__}.forecast.problem:ForecastProblem",
    "panel": f"{__name__}.panel.problem:PanelProblem",
    "panel-tuning": f"{__name__}.panel.tuning:TuningProblem",
    "panel-batch": f"{__name__}.panel.problem:BatchProblem",
    "lsystem": f"{__name__}.lsystem.problem:LSystemProblem",
    "dynamics": f"{__name__}.dynamics.problem:DynamicsProblem",
    "discover": f"{__name__}.discover.problem:DiscoverProblem",
}


def problem_class(kind: str) -> "type[Problem[Any]]":
    found: type[Problem[Any]] = resolve_name(PROBLEMS[kind])
    return found
