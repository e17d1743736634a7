"""The fields that the jobs and findings of formulas have in common."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from skerry_shared.expression.grammar import parse
from skerry_shared.limits import MAX_NAME_LENGTH


def _readable(text: str) -> str:
    parse(text)
    return text


FormulaText = Annotated[str, AfterValidator(_readable)]
"""Text that is known to parse, so that a damaged file is refused when it is read."""

Label = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Optimizer: TypeAlias = Literal["levenberg-marquardt", "coordinate-descent", "gradient-descent", "nelder-mead"]
Loss: TypeAlias = Literal["squared", "robust"]
