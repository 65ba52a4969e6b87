"""Validation of a configuration, and its conversion to typed options and settings."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from onevoice.core.errors import InputError, collect_errors, describe_unknown_name, raise_errors
from onevoice.core.extras import require_extra
from onevoice.core.settings import (
    Settings,
    apply_overrides,
    coerce_value,
    find_setting,
    format_setting_name,
    parse_list,
)
from onevoice.enhancement.enrolment import EnrolmentSettings
from onevoice.enhancement.registry import create_default_settings, find_stage, resolve_stages
from onevoice.enhancement.stage import SCOPES, SOURCE_SCOPES, Stage
from onevoice.metrics.registry import BUILT_IN_METRICS, METRIC_INPUTS, list_metrics
from onevoice.metrics.specs import METRICS
from onevoice.pipeline.config_sources import flatten_config
from onevoice.pipeline.options import RunOptions, VerificationOptions
from onevoice.pipeline.plan import RESERVED_NAMES, VariantSpec
from onevoice.pipeline.plugins import load_plugin
from onevoice.report.names import DEFAULT_VARIANT, IDENTITY_NAMES, REFERENCE_METHOD, format_setting_value
from onevoice.report.settings import ReportSettings
from onevoice.verification.settings import VerifierSettings

PER_SYSTEM_SETTINGS = ("verifier.system", "verifier.training_noise")  # set by the lists in `verification`
MAX_SWEEP_POINTS = 1000
PAPER_OVERRIDES = {"align.search": "unrestricted", "mdp.match_level": False, "mdp.variance_floor": 0.0}


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Mapping[str, Settings]
    methods: tuple[str, ...]  # those that its overrides affect
    spec: VariantSpec


@dataclass(frozen=True)
class Config:
    options: RunOptions
    verification: VerificationOptions
    variants: tuple[Variant, ...]  # the default first
    metrics: tuple[str, ...]  # those beyond `METRICS`

    @property
    def default(self) -> Variant:
        return self.variants[0]

    def to_dict(self) -> dict[str, Any]:
        """Return everything that affects the results, as a configuration that repeats the run."""
        options = {name: value for name, value in asdict(self.options).items() if name != "name"}
        return options | {x.section: get_config_values(x) for x in (*self.default.settings.values(), self.verification)}


def create_default_sections() -> dict[str, Settings]:
    """Return the defaults of the stages' sections in the order of the stages, and then of the other sections."""
    sections = create_default_settings(resolve_stages().values())
    others: list[type[Settings]] = [
        *(cls for metric in list_metrics().values() for cls in metric.sections.values()),
        ReportSettings,
        VerifierSettings,
    ]
    return {EnrolmentSettings.section: EnrolmentSettings(), **sections, **{cls.section: cls() for cls in others}}


def get_config_values(settings: Settings) -> dict[str, Any]:
    """Return the fields of `settings` that a configuration may set."""
    return {
        key: x for key, x in asdict(settings).items() if format_setting_name(settings, key) not in PER_SYSTEM_SETTINGS
    }


def list_sections(stage: Stage) -> list[str]:
    """Return the names of the sections that affect `stage`."""
    reads_enrolment = stage.scope == "speaker" or "training" in stage.inputs.values()
    return [cls.section for cls in stage.sections.values()] + [EnrolmentSettings.section] * reads_enrolment


def resolve_config(user_config: Mapping[str, Any], errors: list[str]) -> Config:
    """Convert `user_config`. Each invalid entry adds a message to `errors`, and keeps its default."""
    run_values = {name: value for name, value in user_config.items() if name in vars(RunOptions())}
    options = apply_overrides({"": RunOptions()}, run_values, errors)[""]
    for path in options.plugins:
        load_plugin(Path(path))
    defaults = {"": options, "verification": VerificationOptions()}
    errors += _validate_stages(
        defaults | (stage_defaults := create_default_sections()), reserved=[*vars(options), *defaults]
    )
    # A run's resolved configuration also lists the versions.
    values = {name: x for name, x in user_config.items() if name not in (*run_values, "versions") and x is not None}
    overrides = flatten_config(values)
    names = {key: overrides.pop(key) for key in list(overrides) if key.startswith("report.names.")}
    overrides |= {"report.names": {key.removeprefix("report.names."): x for key, x in names.items()}} if names else {}
    errors += [
        f"{x}: is set by the lists in 'verification', or by a variant" for x in overrides if x in PER_SYSTEM_SETTINGS
    ]
    sections = apply_overrides(defaults | stage_defaults, overrides, errors)
    settings, methods = {name: sections[name] for name in stage_defaults}, _resolve_methods(options, errors)
    default = Variant(DEFAULT_VARIANT, settings, methods, VariantSpec({}, is_swept=False, keeps_audio=True))
    variants = [
        _create_variant(name, spec, default, errors) for name, spec in _expand_variants(options, settings, errors)
    ]
    metrics = _resolve_metrics(options, errors)
    report, known_methods = sections["report"], [*methods, *(options.systems or ()), REFERENCE_METHOD]
    for kind, requested, known in (
        ("metric", report.metrics, [*METRICS, *metrics]),
        ("method", report.methods, known_methods),
    ):
        errors += [f"report.{kind}s: {describe_unknown_name(kind, x, known)}" for x in requested if x not in known]
    return Config(options, sections["verification"], (default, *variants), metrics)


def _resolve_metrics(options: RunOptions, errors: list[str]) -> tuple[str, ...]:
    known = {name.lower(): metric for name, metric in list_metrics().items()}
    requested = [name.lower() for name in options.metrics] + ["keywords"] * options.keywords
    errors += [
        f"metrics: {describe_unknown_name('metric', x, known)}" for x in requested if x not in (*known, *METRICS)
    ]
    metrics = [metric for name, metric in known.items() if name in requested or name not in BUILT_IN_METRICS]
    for metric in metrics:
        with collect_errors(errors, f"{metric.name}: "):
            if metric.extra:
                require_extra(metric.extra)
            if metric.name in RESERVED_NAMES or metric.name in IDENTITY_NAMES:
                raise InputError("this name is taken; rename the function")
            raise_errors(
                describe_unknown_name("parameter", x, sorted(METRIC_INPUTS))
                for x in metric.inputs
                if x not in METRIC_INPUTS
            )
    return tuple(metric.name for metric in metrics)


def _validate_stages(sections: Mapping[str, Settings], reserved: Sequence[str]) -> Iterator[str]:
    for name, stage in resolve_stages().items():
        if name in RESERVED_NAMES:
            yield f"plugins: the name '{name}' is taken; rename the function"
        for source in stage.inputs.values():
            scope = SOURCE_SCOPES.get(source) or find_stage(source).scope
            if SCOPES.index(scope) < SCOPES.index(stage.scope) or (source in SOURCE_SCOPES and scope != stage.scope):
                yield f"plugins: '{name}' runs per {stage.scope}, so it cannot take '{source}'; use a {scope} stage"
        for cls in stage.sections.values():
            if type(sections[cls.section]) is not cls or cls.section in reserved:
                yield f"plugins: the section name '{cls.section}' is taken; choose another"


def _resolve_methods(options: RunOptions, errors: list[str]) -> tuple[str, ...]:
    known = {name.lower(): name for name, stage in resolve_stages().items() if stage.is_method}
    requested = [name.lower() for name in options.methods]
    errors += [f"methods: {describe_unknown_name('method', name, known)}" for name in requested if name not in known]
    extras = {name: {x.extra for x in resolve_stages([name]).values() if x.extra} for name in known.values()}
    methods = [name for key, name in known.items() if (key in requested if requested else not extras[name])]
    requirements = [(f"methods: {name}", extra) for name in methods for extra in extras[name]]
    for location, extra in requirements:
        with collect_errors(errors, f"{location}: "):
            require_extra(extra)
    return tuple(methods)


def _expand_variants(
    options: RunOptions, sections: Mapping[str, Settings], errors: list[str]
) -> Iterator[tuple[str, VariantSpec]]:
    """Yield each named variant, and then each point of the sweep."""
    methods = [name.lower() for name in options.methods]
    paper = {
        name: x for name, x in PAPER_OVERRIDES.items() if name.startswith("align") or "mdp" in (methods or ["mdp"])
    }
    for name, overrides in (({"paper": paper} if options.paper else {}) | (options.variants or {})).items():
        if name.lower() == DEFAULT_VARIANT or not name or "=" in name:  # sweep points are named with "="
            errors.append(f"variants: '{name}' cannot name a variant; choose another name")
        yield name, VariantSpec(flatten_config(overrides), is_swept=False, keeps_audio=True)
    axes, sweep_errors = {}, list[str]()
    for name, values in flatten_config(options.sweep or {}).items():
        with collect_errors(sweep_errors):
            section, key = find_setting(sections, name)
            axes[name] = dict.fromkeys(coerce_value(type(sections[section]), key, x) for x in parse_list(values))
    if not 0 < (count := math.prod(map(len, axes.values()))) <= MAX_SWEEP_POINTS:
        sweep_errors.append(f"has {count} combinations; give it from 1 to {MAX_SWEEP_POINTS}")
    errors += [f"sweep: {error}" for error in sweep_errors]
    for point in itertools.product(*axes.values()) if axes and not sweep_errors else ():
        overrides = dict(zip(axes, point, strict=True))
        name = ",".join(f"{key}={format_setting_value(value)}" for key, value in overrides.items())
        yield name, VariantSpec(overrides, is_swept=True, keeps_audio=options.sweep_audio)


def _create_variant(name: str, spec: VariantSpec, default: Variant, errors: list[str]) -> Variant:
    settings = apply_overrides(default.settings, spec.overrides, variant_errors := list[str]())
    values = flatten_config({section: vars(each) for section, each in settings.items()})
    overrides = {key: values[key] for key in spec.overrides if key in values}
    changed = {key.partition(".")[0] for key in overrides}
    used = {x: {s for stage in resolve_stages([x]).values() for s in list_sections(stage)} for x in default.methods}
    variant_errors += [
        f"no method of this run uses the '{x}' settings"
        for x in changed.difference(*used.values(), [VerifierSettings.section])
    ]
    errors += [f"{'sweep' if spec.is_swept else f'variants: {name}'}: {error}" for error in variant_errors]
    return Variant(name, settings, tuple(x for x in used if used[x] & changed), spec._replace(overrides=overrides))
