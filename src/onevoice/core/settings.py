"""Typed settings. A section is a frozen dataclass that converts and validates its values whenever it is constructed."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from onevoice.core.errors import InputError, collect_errors, describe_unknown_name, raise_errors

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class Settings:
    """The base of every section. `__post_init__` may raise `ValueError` for values that are inconsistent."""

    section: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]


Section = TypeVar("Section", bound=Settings)


def setting(default: Any, description: str, **bounds: float) -> Any:
    """Declare a field of a section.

    Args:
        default: The default value.
        description: The field's comment in `config.yaml`.
        **bounds: Any of `gt`, `ge`, `lt` and `le`.
    """
    return field(default=default, metadata={"description": description, **bounds})


@dataclass_transform(frozen_default=True)
def section(name: str) -> Callable[[type[Section]], type[Section]]:
    """Declare a `Settings` subclass as the section `name` of the configuration. Invalid values raise `InputError`."""

    def register_section(cls: type[Section]) -> type[Section]:
        check_consistency = getattr(cls, "__post_init__", lambda _: None)

        def validate_fields(self: Section) -> None:
            errors: list[str] = []
            for key, value in vars(self).items():
                with collect_errors(errors):
                    vars(self)[key] = coerce_value(cls, key, value)
            raise_errors(errors)
            try:
                check_consistency(self)
            except ValueError as error:
                raise InputError(f"{name}: {error}") from error

        cls.section, cls.__post_init__ = name, validate_fields  # type: ignore[attr-defined]
        return dataclass(frozen=True)(cls)

    return register_section


def apply_overrides(
    sections: Mapping[str, Settings], overrides: Mapping[str, Any], errors: list[str], kind: str = "setting"
) -> dict[str, Any]:
    """Replace values in `sections`.

    Args:
        sections: Settings by section name.
        overrides: New values by dotted name, such as `mdp.gain_floor_db`.
        errors: Receives a message for each unknown name or invalid value. The affected value stays as it was.
        kind: What the message for an unknown name calls it.

    Returns:
        The updated settings by section name.
    """
    changes: dict[str, dict[str, Any]] = {}
    for dotted_name, value in overrides.items():
        with collect_errors(errors):
            name, key = find_setting(sections, dotted_name, kind)
            changes.setdefault(name, {})[key] = coerce_value(type(sections[name]), key, value)
    updated = dict(sections)
    for name, values in changes.items():
        with collect_errors(errors):
            updated[name] = replace(sections[name], **values)
    return updated


def find_setting(sections: Mapping[str, Settings], dotted_name: str, kind: str = "setting") -> tuple[str, str]:
    """Return the section and field of `dotted_name` in `sections`, or raise `InputError` for an unknown `kind`."""
    known = {format_setting_name(each, key): (name, key) for name, each in sections.items() for key in vars(each)}
    if dotted_name not in known:
        raise InputError(describe_unknown_name(kind, dotted_name, known))
    return known[dotted_name]


def coerce_value(cls: type[Settings], name: str, value: Any) -> Any:
    """Convert `value` to the type of the field `name` of `cls` and check its bounds. None selects the default."""
    default = cls.__dataclass_fields__[name].default
    if value is None or (type(value) is type(default) and value == default):
        return default
    hint = get_type_hints(cls)[name]
    if get_origin(hint) is tuple:
        value = tuple(parse_list(value))
    if isinstance(value, bool) and hint in (int, float):
        raise InputError(f"{format_setting_name(cls, name)}: must be a number, not {str(value).lower()}")
    if isinstance(value, str) and value.lower() in get_args(hint):
        value = value.lower()

    from pydantic import ValidationError  # slow to import, and defaults need no validation

    try:
        return create_type_adapter(cls, name).validate_python(value)
    except ValidationError as error:
        message = error.errors()[0]["msg"].replace("Input should", "must")
        raise InputError(f"{format_setting_name(cls, name)}: {message}, not {value!r}") from error


def create_type_adapter(cls: type[Settings], name: str) -> "TypeAdapter[Any]":
    """Return the pydantic validator for the field `name` of the section `cls`."""
    from pydantic import ConfigDict, Field, TypeAdapter

    annotated: Any = Annotated[get_type_hints(cls)[name], Field(**cls.__dataclass_fields__[name].metadata)]
    config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, arbitrary_types_allowed=True)
    return TypeAdapter(annotated, config=config)


def find_section_parameters(function: Callable[..., object]) -> dict[str, type[Settings]]:
    """Return the settings class of each parameter of `function` that is annotated with one."""
    hints = get_type_hints(function).items()
    return {name: hint for name, hint in hints if isinstance(hint, type) and issubclass(hint, Settings)}


def list_input_parameters(function: Callable[..., object]) -> list[str]:
    """Return the parameters of `function` that take no settings and have no default."""
    parameters, sections = inspect.signature(function).parameters.values(), find_section_parameters(function)
    return [each.name for each in parameters if each.name not in sections and each.default is each.empty]


def format_setting_name(settings: Settings | type[Settings], name: str) -> str:
    """Return the dotted name of the field `name` of `settings`."""
    return f"{settings.section}.{name}" if settings.section else name


def parse_list(value: Any) -> list[Any]:
    """Convert `value`, which is a list, a scalar or comma-separated text, to a list.

    >>> parse_list("lsa, mdp,"), parse_list(3), parse_list([1, 2])
    (['lsa', 'mdp'], [3], [1, 2])
    """
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(value) if isinstance(value, list | tuple) else [value]
