"""The kinds of job. Classes are named and not imported, so that a process loads only the kinds it meets."""

from pkgutil import resolve_name
from typing import NamedTuple

from skerry_shared.errors import InputError, suggestion
from skerry_shared.protocol.findings import Findings
from skerry_shared.protocol.jobs import Job


class Kind(NamedTuple):
    job: str
    findings: str


_MODELS = "skerry_shared.models"

KINDS = {
    "formula": Kind(f"{_MODELS}.formula.job:FormulaJob", f"{_MODELS}.formula.findings:FormulaFindings"),
    "fit": Kind(f"{_MODELS}.fit.job:FitJob", f"{_MODELS}.fit.findings:FitFindings"),
    "forecast": Kind(f"{_MODELS}.forecast.job:ForecastJob", f"{_MODELS}.forecast.findings:ForecastFindings"),
    "panel": Kind(f"{_MODELS}.panel.job:PanelJob", f"{_MODELS}.panel.findings:PanelFindings"),
    "panel-tuning": Kind(f"{_MODELS}.panel.job:TuningJob", f"{_MODELS}.panel.findings:TuningFindings"),
    "panel-batch": Kind(f"{_MODELS}.panel.job:BatchJob", f"{_MODELS}.panel.findings:BatchFindings"),
    "lsystem": Kind(f"{_MODELS}.lsystem.job:LSystemJob", f"{_MODELS}.lsystem.findings:LSystemFindings"),
    "dynamics": Kind(f"{_MODELS}.dynamics.job:DynamicsJob", f"{_MODELS}.dynamics.findings:DynamicsFindings"),
    "discover": Kind(f"{_MODELS}.discover.job:DiscoverJob", f"{_MODELS}.discover.findings:DiscoverFindings"),
}


def job_class(kind: str) -> type[Job]:
    found: type[Job] = resolve_name(_kind(kind).job)
    return found


def findings_class(kind: str) -> type[Findings]:
    found: type[Findings] = resolve_name(_kind(kind).findings)
    return found


def _kind(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(f"there is no kind of job {name[:50]!r}; {suggestion(name[:50], KINDS)}")
    return KINDS[name]
