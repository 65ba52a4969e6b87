"""Names in the tables that the pipeline's plan uses too."""

CURRENT_RUN = "current"  # in the `run` column; a named run has its name there
DEFAULT_VARIANT = "default"  # the variant without overrides
REFERENCE_METHOD = "reference"  # in the `method` column, where the clean speech itself is measured
IDENTITY_NAMES = frozenset(
    {
        "run",
        "split",
        "speaker",
        "utterance",
        "condition",
        "snr_db",
        "method",
        "variant",
        "series",
        "sentence",
        "mixture",
        "n",
    }
)


def format_setting_value(value: object) -> str:
    """Format `value` for a table or a sweep point's name."""
    return str(value).removesuffix(".0")
