"""The failures that users are told about in one line."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pydantic import ValidationError

# What pydantic's commonest refusals mean to someone who never chose it, by their type.
_DEMANDS = {
    "missing": "must be given",
    "extra_forbidden": "must be left out",
    "greater_than": "must be more than {gt:,.15g}",
    "greater_than_equal": "must be at least {ge:,.15g}",
    "less_than": "must be less than {lt:,.15g}",
    "less_than_equal": "must be at most {le:,.15g}",
    "finite_number": "must be a finite number",
    "literal_error": "must be {expected}",
    "string_too_long": "is too long; give at most {max_length:,} characters",
    "too_long": "is too long; give at most {max_length:,} items",
    "string_too_short": "is too short; give {min_length:,} or more characters",
    "too_short": "is too short; give {min_length:,} or more items",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "must be a list"),
    "string_type": "must be text",
    "dict_type": "must be a dictionary",
}


class SkerryError(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""


class InputError(SkerryError, ValueError):
    """The user's data or options cannot be used as they are."""


class OptionError(InputError):
    """One option's value is refused. The parts stay apart, as the command line has its own names."""

    def __init__(self, place: Sequence[str], complaint: str) -> None:
        super().__init__(place, complaint)
        self.place = place  # the option, then any key within it
        self.complaint = complaint

    def __str__(self) -> str:
        return f"{'.'.join(self.place)[:200]} {self.complaint}".strip()

    @classmethod
    def of(cls, error: ValidationError) -> "OptionError":
        """The first thing that pydantic refused. It does not quote the input, which may be huge."""
        fault = error.errors(include_input=False, include_url=False)[0]
        parts = [part for part in fault["loc"] if not str(part).endswith("]")]  # not a union's list[str]
        if parts and isinstance(parts[-1], int):  # the place in a list would read as the value
            parts.pop()
        place = list(map(str, parts))
        if demand := _DEMANDS.get(fault["type"]):
            return cls(place, demand.format_map(fault.get("ctx", {})))
        reason = fault["msg"].removeprefix("Value error, ")[:500]
        return cls(place, f"is refused: {reason}" if place else reason)


class UnreachableError(SkerryError, ConnectionError):
    """The cluster does not answer."""


class NoBrokerError(UnreachableError):
    """The URL leads to no broker that lets this user in."""


class JobFailedError(SkerryError, RuntimeError):
    """A job ended without a model."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The cure for a name that is not among `known`: its likeliest spelling, or else the choices."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[close[0]]!r}?"
    return f"choose from {listed([repr(name) for name in by_folded.values()], 12)}"


def listed(items: Sequence[object], most: int = 10) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def first_fault(error: ValidationError) -> str:
    return str(OptionError.of(error))
