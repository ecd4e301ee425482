"""What every part of the model shares: immutability, the kinds of field, and errors in the user's
words.
"""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NoReturn, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.model.values import ClockTime, parse_day, parse_moment, zone_named
from toolkit.text.messages import Message
from toolkit.text.secrets import mask_data
from toolkit.text.units import DAY

T = TypeVar("T")
MAX_NAME_LENGTH = 256
Names = str | Iterable[str]


class FrozenDict(dict[str, T]):
    """A mapping that cannot be changed."""

    def _reject(self, *args: Any, **keys: Any) -> NoReturn:
        raise ToolkitError(
            Message("immutable", "a workspace cannot be changed in place"),
            "use tk.update_job or tk.update_workspace",
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _reject

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class OrderedFrozenDict(FrozenDict[T]):
    """One whose order is part of what it says."""

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and (
            not isinstance(other, OrderedFrozenDict) or list(self) == list(other)
        )

    def __ne__(self, other: object) -> bool:
        return not self == other


def _fold(word: object) -> object:
    return re.sub(r"[ -]+", "_", word.strip().lower()) if isinstance(word, str) else word


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple | set | range) else [value]


def _name(text: str) -> str:
    if not text.strip() or len(text) > MAX_NAME_LENGTH or not text.isprintable():
        raise ToolkitError(
            Message("bad-name", "{text} cannot be a name", text=quote(text)),
            f"use 1 to {MAX_NAME_LENGTH} printable characters",
        )
    return text


def _within_the_day(clock: ClockTime) -> ClockTime:
    if clock >= DAY:
        raise ToolkitError(
            Message("past-end-of-day", "'{clock}' is past the end of the day", clock=clock),
            "use a time from 00:00 to 23:59",
        )
    return clock


@dataclass(frozen=True)
class Bounds:
    """Checks that a number lies between two ends, both included. `write` shows an end."""

    low: float
    high: float
    write: Callable[[Any], object]

    def __call__(self, value: float) -> float:
        if not self.low <= value <= self.high:
            raise ToolkitError(
                Message("out-of-range", "{value} is out of range", value=quote(value)),
                f"use {self.write(self.low)} to {self.write(self.high)}",
            )
        return value


def between(low: float, high: float, write: Callable[[Any], object] = str) -> AfterValidator:
    """Marks a number that must lie between two ends, both included."""
    return AfterValidator(Bounds(low, high, write))


def one_or_many(given: object) -> list[Any]:
    """An argument that is one item, or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def normalise(word: object) -> str:
    """For comparing words whatever their case and separators."""
    return re.sub(r"[\s_,，、-]", "", str(word).lower())


class Spellings:
    """Turns the other spellings of a fixed word into that word."""

    def __init__(self, meanings: Mapping[str, object]) -> None:
        self.meanings = {normalise(word): meaning for word, meaning in meanings.items()}

    def __call__(self, word: object) -> object:
        return self.meanings.get(normalise(word), word) if isinstance(word, str) else word


def aliases(**spellings: object) -> BeforeValidator:
    """Marks a fixed word that has other spellings, such as the console's own."""
    return BeforeValidator(Spellings(spellings))


ANY_CASE = BeforeValidator(_fold)
EMPTY: FrozenDict[Any] = FrozenDict()
MAY_BE_TEXT = ConfigDict(json_schema_extra={"type": ["object", "string", "number"]})
"""For the JSON Schema of a model whose `expand` reads a short form."""
_DATE_SCHEMA = WithJsonSchema({"type": ["string", "integer"], "pattern": r"^\s*\d{4}"})

Name = Annotated[str, AfterValidator(_name)]
Many = Annotated[tuple[T, ...], BeforeValidator(as_list)]
Named = Annotated[dict[Name, T], AfterValidator(FrozenDict)]
TimeOfDay = Annotated[ClockTime, AfterValidator(_within_the_day)]
TimeZone = Annotated[str, AfterValidator(lambda name: zone_named(name).key)]
Day = Annotated[dt.date, PlainValidator(parse_day), PlainSerializer(str), _DATE_SCHEMA]
DateOrDateTime = Annotated[
    dt.datetime | dt.date, PlainValidator(parse_moment), PlainSerializer(str), _DATE_SCHEMA
]


class Model(BaseModel):
    """An immutable record. A key set to nothing counts as left out; an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parse(cls, keys: object) -> Self:
        """Read a mapping, or raise a ToolkitError for its first mistake."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise _translate(error.errors(include_url=False)[0]) from None

    @classmethod
    def model_json_schema(cls, *args: Any, **keys: Any) -> dict[str, Any]:
        """The JSON Schema of what `parse` reads."""
        from toolkit.model.json_schema import WorkspaceSchemaGenerator

        keys.setdefault("schema_generator", WorkspaceSchemaGenerator)
        return super().model_json_schema(*args, **keys)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """Turn a short spelling into the mapping that it stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if (type(value) is not dict and isinstance(value, cls)) or (
            value := cls.expand(value)
        ) is None:
            return value
        fields = cls.__pydantic_fields__
        if not isinstance(value, (dict, Mapping)):  # the test for a dict is far quicker
            remedy = f"write key: value pairs, as in {{{cls._shown_keys()[0]}: ...}}"
            raise ToolkitError(
                Message("not-a-mapping", "{value} is not a mapping", value=quote(value)), remedy
            )
        for key in value:
            if key not in fields:
                raise ToolkitError(
                    Message("unknown-key", "{key} is not a key here", key=quote(key)),
                    suggest(key, cls._shown_keys()),
                    path=(str(key),),
                )
        return {key: item for key, item in value.items() if item is not None}

    @classmethod
    def _shown_keys(cls) -> list[str]:
        return [name for name, field in cls.__pydantic_fields__.items() if not field.exclude]

    def set_fields(self) -> dict[str, Any]:
        """The keys that were set, with their values as they stand."""
        return {key: value for key, value in self.__dict__.items() if key in self.model_fields_set}

    def replace(self, **keys: Any) -> Self:
        """A checked copy with some keys replaced; None removes a key."""
        return self.parse({**self.set_fields(), **keys})

    def to_dict(self) -> dict[str, Any]:
        """The keys that were set, as text, numbers, lists and mappings that `parse` reads back."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def __repr_args__(self) -> Any:
        given = (each for each in super().__repr_args__() if each[0] in self.model_fields_set)
        return [(key, mask_data(str(key), value)) for key, value in given]


_EXPECTED = {
    "int": ("a whole number", "write digits alone"),
    "float": ("a number", "write it like 0.05"),
    "finite": ("a number", "write it like 0.05"),
    "bool": ("true or false", "write true or false"),
    "string": ("text", "put it in quotes"),
    "dict": ("a mapping", "write it as key: value pairs"),
    "model": ("a mapping", "write it as key: value pairs"),
    "tuple": ("a list", "write it as [first, second]"),
    "too": ("a list of the right length", "give exactly two items"),
}


def _translate(details: ErrorDetails) -> ToolkitError:
    path = tuple(key for key in details["loc"] if key != "[key]")
    context = details.get("ctx", {})
    value = details["input"]
    if isinstance(own := context.get("error"), ToolkitError):
        return own.under(*path)
    if details["type"] == "missing":
        return ToolkitError(Message("missing-key", "this is missing"), "add it", path=path)
    if value is None:
        return ToolkitError(
            Message("no-value", "this has no value"), "give it one, or remove it", path=path
        )
    if details["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return ToolkitError(
            Message("not-a-choice", "{value} is not one of the choices", value=quote(value)),
            suggest(value, choices),
            path=path,
        )
    kind, remedy = _EXPECTED.get(details["type"].split("_")[0], ("valid", details["msg"]))
    return ToolkitError(
        Message("wrong-type", "{value} is not {kind}", value=quote(value), kind=kind),
        remedy,
        path=path,
    )
