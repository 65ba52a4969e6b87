"""Write config.yaml and its schema again, after a setting's declaration has changed."""

from pathlib import Path

from onevoice.pipeline.config_text import render_default_config, render_schema

ROOT = Path(__file__).resolve().parents[1]

(ROOT / "config.yaml").write_text(render_default_config(), encoding="utf-8")
(ROOT / "workflow/config.schema.json").write_text(render_schema(), encoding="utf-8")
