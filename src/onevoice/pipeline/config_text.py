"""The commented `config.yaml` and its JSON schema, both generated from the settings' declarations."""

import inspect
import json
import textwrap
from typing import Any

from onevoice.core.settings import Settings, create_type_adapter
from onevoice.pipeline.config import create_default_sections, get_config_values
from onevoice.pipeline.config_sources import format_yaml
from onevoice.pipeline.options import RunOptions, VerificationOptions

COMMENT_WIDTH = 110


def render_default_config() -> str:
    """Return the text of a configuration file with every setting, its default and its description."""
    blocks = []
    for settings in _list_sections():
        indent = "  " if settings.section else ""
        lines = [_format_comment(inspect.getdoc(settings) or "", ""), f"{settings.section}:" if indent else ""]
        for name, default in get_config_values(settings).items():
            lines += [_format_comment(settings.__dataclass_fields__[name].metadata["description"], indent)]
            lines += [f"{indent}{name}: {format_yaml([default], is_inline=True).strip()[1:-1]}"]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def render_schema() -> str:
    """Return the JSON schema, with which an editor completes and validates the file. Plug-ins may add sections."""
    properties: dict[str, Any] = {}
    for settings in _list_sections():
        schemas = {
            name: create_type_adapter(type(settings), name).json_schema() for name in get_config_values(settings)
        }
        nested = {"type": "object", "properties": schemas, "additionalProperties": False}
        properties |= {settings.section: nested} if settings.section else schemas
    draft = "https://json-schema.org/draft/2020-12/schema"
    return json.dumps({"$schema": draft, "type": "object", "properties": properties}, indent=1) + "\n"


def _list_sections() -> list[Settings]:
    return [RunOptions(), *create_default_sections().values(), VerificationOptions()]


def _format_comment(text: str, indent: str) -> str:
    return textwrap.fill(text, COMMENT_WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
