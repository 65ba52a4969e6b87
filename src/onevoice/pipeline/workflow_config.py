"""The configuration of a Snakemake invocation."""

import json
from pathlib import Path
from typing import Any

from onevoice.pipeline.config_sources import (
    COMMAND_CONFIG_KEY,
    merge_configs,
    parse_assignment,
    read_config,
    read_default_config,
    resolve_relative_paths,
)


def load_workflow_config(workflow: Any, workflow_directory: Path) -> dict[str, Any]:
    """Merge the configuration of `onevoice run`, or else `config.yaml`, with `--configfile` and `--config`.

    Snakemake's own parser reads `010` as a number and accepts a duplicate key, so both options are parsed again.
    """
    merged, options = dict(workflow.config), workflow.config_settings
    passed = merged.pop(COMMAND_CONFIG_KEY, None)
    base = json.loads(passed[0]) if passed else read_default_config(Path.cwd(), workflow_directory)
    assignments = [parse_assignment(text) for text in options.config_args if not text.startswith(COMMAND_CONFIG_KEY)]
    merged, *assignments = (resolve_relative_paths(config, Path.cwd()) for config in (merged, *assignments))
    return merge_configs(base, merged, *map(read_config, options.configfiles), *assignments)
