"""The settings of the tables and figures."""

from onevoice.core.settings import Settings, section, setting


@section("report")
class ReportSettings(Settings):
    """What the tables for reading and the figures show. The CSV files always hold everything."""

    metrics: tuple[str, ...] = setting((), "The columns of tables/results.tex, in order. With none, all.")
    methods: tuple[str, ...] = setting((), "The rows and curves, in order. With none, all.")
    names: dict[str, str] | None = setting(None, "Display names of methods and metrics, like {spatial: Ours}.")
