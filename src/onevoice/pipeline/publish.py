"""Writing of a run's directory from the cache: audio, intermediates, speaker files, tables, figures and the report."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from onevoice.enhancement.network_file import save_network
from onevoice.enhancement.speaker import Speaker
from onevoice.io.files import create_symlink, escape_file_name, hash_file, link_or_copy, write_text
from onevoice.pipeline.cache import Manifest, load_digests, record_signature
from onevoice.pipeline.jobs.products import MODEL_LABEL, load_product, read_speech_seconds
from onevoice.pipeline.plan import NodeKind, Part, Plan
from onevoice.pipeline.result_paths import get_audio_directory, get_subdirectory, iterate_estimates
from onevoice.pipeline.run_record import RECORD_NAME, RunRecord
from onevoice.pipeline.runs import PLAN_NAME, SUMMARY_NAME
from onevoice.report.names import DEFAULT_VARIANT

if TYPE_CHECKING:
    from onevoice.report.write import ReportWriter


class Publisher:
    """Writes the parts of the results of `plan`. Every file is replaced atomically."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._directory = plan, plan.run_directory

    def write_part(self, key: str) -> None:
        """Write the part `key`, and then its manifest."""
        plan, part = self._plan, self._plan.parts[key]
        inputs = load_digests({x: plan.get_manifest_path(x) for x in part.inputs})
        files: dict[str, str | int] = {}
        for path in getattr(self, f"_write_{part.rule}")(part):
            name, is_link = path[len(str(self._directory)) + 1 :], part.rule == "audio" or os.path.islink(path)  # noqa: PTH114
            files[name] = os.lstat(path).st_size if is_link else hash_file(Path(path))
        Manifest(files, inputs).save(plan.get_manifest_path(key))

    @cached_property
    def _record(self) -> RunRecord:
        return RunRecord.from_plan(self._plan)

    @cached_property
    def _report(self) -> "ReportWriter":
        from onevoice.pipeline.collect import collect_results  # pandas and matplotlib are slow to import
        from onevoice.report.write import ReportWriter

        return ReportWriter(collect_results(self._plan, self._record, self._directory), self._directory)

    def _write_run_record(self, _: Part) -> Iterable[str]:
        self._record.save(self._directory)
        self._plan.save(self._directory / PLAN_NAME)
        write_text(self._directory / "config.yaml", self._record.render_config())
        return (f"{self._directory}/{name}" for name in (RECORD_NAME, PLAN_NAME, "config.yaml"))

    def _write_audio(self, part: Part) -> Iterable[str]:
        plan = self._plan
        estimates = [x for x in plan.estimates if get_audio_directory(plan, x) == part.directory]
        links = {
            f"{self._directory}/{name}": f"{plan.directories[estimate.key]}/{item.label}.wav"
            for estimate, item, name in iterate_estimates(plan, estimates)
        }
        for parent in {link.rpartition("/")[0] for link in links}:
            Path(parent).mkdir(parents=True, exist_ok=True)
        for link, source in links.items():
            link_or_copy(source, link)
        for key in part.inputs:
            record_signature(Path(plan.directories[key]))  # a new link changes a file's status time
        return links

    def _write_intermediates(self, _: Part) -> Iterable[str]:
        plan = self._plan
        for variant, split, speaker, key in plan.stage_outputs:
            stages = self._directory / get_subdirectory(plan, variant, split) / "stages"
            create_symlink(
                link := stages / plan.nodes[key].name / escape_file_name(speaker), Path(plan.directories[key])
            )
            yield str(link)
        nodes = {x.key: plan.nodes[x.key] for x in plan.stage_outputs if x.variant == DEFAULT_VARIANT}
        settings = {section: values for node in nodes.values() for section, values in node.settings.items()}
        settings.pop("pretrained", None)  # a path, which is valid only on this machine
        for name in {node.speaker for node in nodes.values() if node.kind == NodeKind.MODEL}:
            keys = {x.name: key for key, x in nodes.items() if x.kind == NodeKind.MODEL and x.speaker == name}
            models = {stage: load_product(plan.directories[key], MODEL_LABEL) for stage, key in keys.items()}
            if name and any(model.arrays for model in models.values()):  # not if all mixtures have their own enrolment
                seconds = max(read_speech_seconds(plan.directories[key]) for key in keys.values())
                Speaker(name, models, settings, seconds).save(
                    path := self._directory / "speakers" / f"{escape_file_name(name)}.npz"
                )
                yield str(path)
            elif "network" in models:
                save_network(path := self._directory / "network.npz", models["network"])
                yield str(path)

    def _write_tables(self, _: Part) -> Iterable[str]:
        if self._plan.trial_jobs:
            from onevoice.pipeline.publish_verification import publish_verification  # imports the verifiers

            yield from map(str, publish_verification(self._plan, self._directory / "verification"))
        yield from map(str, self._report.write_tables())
        write_text(self._directory / SUMMARY_NAME, self._report.format_summary())
        yield str(self._directory / SUMMARY_NAME)

    def _write_figures(self, _: Part) -> Iterable[str]:
        return map(str, self._report.write_figures())

    def _write_report(self, _: Part) -> Iterable[str]:
        return [str(self._report.write_page())]
