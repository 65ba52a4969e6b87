"""Declaration of the metrics that are computed on request: the built-in ones, and those of plug-in files.

A metric is a function. A parameter that is annotated with a `Settings` class receives that section of the
configuration. Any other is one of:

    estimate, reference, mixture    the first channel, shape (samples,), at the corpus's sample rate
    rate                            that sample rate in Hz
    transcript, utterance           the mixture's text and name

It returns a number, or a `Ratio`. A mixture that lacks a reference or a transcript that it takes gets no value.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, overload

from onevoice.core.settings import Settings, find_section_parameters, list_input_parameters
from onevoice.metrics.specs import MetricSpec

BUILT_IN_METRICS = ("keywords", "pesq", "wer")  # each is a module here
METRIC_INPUTS = frozenset({"estimate", "reference", "mixture", "rate", "transcript", "utterance"})


class Ratio(NamedTuple):
    """A value whose mean over mixtures is the sum of the numerators over the sum of the denominators."""

    numerator: float
    denominator: float


Function = TypeVar("Function", bound=Callable[..., float | Ratio])


@dataclass(frozen=True, eq=False)
class Metric:
    function: Callable[..., float | Ratio]
    name: str  # of its rule and its column
    spec: MetricSpec
    extra: str | None

    @cached_property
    def sections(self) -> dict[str, type[Settings]]:
        """The settings class of each parameter that takes one."""
        return find_section_parameters(self.function)

    @cached_property
    def inputs(self) -> list[str]:
        """The other parameters without a default."""
        return list_input_parameters(self.function)


METRIC_REGISTRY: dict[str, Metric] = {}


@overload
def metric(function: Function, /) -> Function: ...
@overload
def metric(
    *,
    name: str | None = None,
    title: str | None = None,
    higher_is_better: bool = True,
    digits: int = 2,
    extra: str | None = None,
) -> Callable[[Function], Function]: ...
def metric(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    higher_is_better: bool = True,
    digits: int = 2,
    extra: str | None = None,
) -> Any:
    """Register a function as a metric, with `@metric` or `@metric(...)`. The function is returned unchanged.

    Args:
        function: The metric.
        name: Its column. Defaults to the function's name.
        title: Its heading in tables and figures. Defaults to `name`.
        higher_is_better: Decides which value is the best.
        digits: The decimals in tables.
        extra: The package extra that it needs.
    """

    def register_metric(function: Function) -> Function:
        column = name or function.__name__
        METRIC_REGISTRY[column] = Metric(function, column, MetricSpec(title or column, higher_is_better, digits), extra)
        return function

    return register_metric(function) if function else register_metric


def list_metrics() -> dict[str, Metric]:
    """Return the built-in metrics and then the plug-ins', by name."""
    for name in BUILT_IN_METRICS:
        importlib.import_module(f"onevoice.metrics.{name}")
    return {name: METRIC_REGISTRY[name] for name in (*BUILT_IN_METRICS, *METRIC_REGISTRY)}
