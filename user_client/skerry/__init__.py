"""Find the model behind your data: a formula, fit, forecast, differential equation or L-system."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skerry.client import Client as Client
    from skerry.estimators.dynamics import DynamicsRegressor as DynamicsRegressor
    from skerry.estimators.fit import ModelFitter as ModelFitter
    from skerry.estimators.forecast import PrecedentForecaster as PrecedentForecaster
    from skerry.estimators.formula import FormulaClassifier as FormulaClassifier
    from skerry.estimators.formula import FormulaRegressor as FormulaRegressor
    from skerry.estimators.lsystem import LSystemReconstructor as LSystemReconstructor
    from skerry_shared.errors import InputError as InputError
    from skerry_shared.errors import SkerryError as SkerryError
    from skerry_shared.evolution.island_settings import Cooperation as Cooperation
    from skerry_shared.models.discover.job import DiscoverJob as DiscoverJob
    from skerry_shared.models.dynamics.job import DynamicsJob as DynamicsJob
    from skerry_shared.models.fit.job import FitJob as FitJob
    from skerry_shared.models.forecast.job import ForecastJob as ForecastJob
    from skerry_shared.models.formula.job import FormulaJob as FormulaJob
    from skerry_shared.models.lsystem.job import LSystemJob as LSystemJob
    from skerry_shared.protocol.results import Result as Result

# Loaded on first use, so that the command line does not pay for scikit-learn.
_HOMES = {
    "Client": "skerry.client",
    "Cooperation": "skerry_shared.evolution.island_settings",
    "DiscoverJob": "skerry_shared.models.discover.job",
    "DynamicsJob": "skerry_shared.models.dynamics.job",
    "DynamicsRegressor": "skerry.estimators.dynamics",
    "FitJob": "skerry_shared.models.fit.job",
    "ForecastJob": "skerry_shared.models.forecast.job",
    "FormulaJob": "skerry_shared.models.formula.job",
    "FormulaClassifier": "skerry.estimators.formula",
    "FormulaRegressor": "skerry.estimators.formula",
    "InputError": "skerry_shared.errors",
    "LSystemJob": "skerry_shared.models.lsystem.job",
    "LSystemReconstructor": "skerry.estimators.lsystem",
    "ModelFitter": "skerry.estimators.fit",
    "PrecedentForecaster": "skerry.estimators.forecast",
    "Result": "skerry_shared.protocol.results",
    "SkerryError": "skerry_shared.errors",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skerry' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
