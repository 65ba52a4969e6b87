"""Planning of the verification experiment: for each system, one job that trains it and one that scores the trials."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from onevoice.core.errors import collect_errors
from onevoice.pipeline.code import JOBS_DIRECTORY, create_code_node
from onevoice.pipeline.config import Config
from onevoice.pipeline.plan import Node, NodeKind, Plan
from onevoice.pipeline.sources import SourcePlanner, label_by_relative_path
from onevoice.verification.lists import ListRow, TrialList, read_enrolment, read_trials
from onevoice.verification.settings import VerifierSettings

CORPUS_LIST_NAMES = ("enrol.csv", "trials.csv")


class VerificationPlanner:
    """Adds the verification jobs that `config` requests to `plan`."""

    def __init__(self, plan: Plan, config: Config, sources: SourcePlanner) -> None:
        self._plan, self._config, self._sources = plan, config, sources
        self._enrolment, self._trials = list[ListRow](), TrialList([], [])
        corpus, options = config.options.corpus, config.verification
        self._paths = [Path(path) for path in (options.enrolment, options.trials) if path]
        self.is_only_experiment = bool(self._paths) and not corpus
        if corpus and not self._paths and all(Path(corpus, name).is_file() for name in CORPUS_LIST_NAMES):
            self._paths = [Path(corpus, name) for name in CORPUS_LIST_NAMES]
            self.is_only_experiment = not any(Path(corpus).glob("*/isolated"))

    def read_lists(self) -> list[str]:
        """Read both lists, if there are any, and return their error messages."""
        if len(self._paths) < 2:
            return ["verification: name both lists, enrolment and trials"] if self._paths else []
        with collect_errors(errors := list[str]()):
            self._enrolment = read_enrolment(self._paths[0])
        with collect_errors(errors):
            self._trials = read_trials(self._paths[1], [row.model_id for row in self._enrolment] or None)
        return errors + self._sources.metadata.scan_files(row.path for row in (*self._enrolment, *self._trials.rows))

    def add_jobs(self) -> None:
        """Add the jobs of every system."""
        if not self._enrolment:
            return
        plan, kinds = self._plan, (NodeKind.VERIFIER, NodeKind.TRIALS)
        train_code, score_code = (plan.add_node(create_code_node(x, [JOBS_DIRECTORY / f"{x}.py"])) for x in kinds)
        enrolment, trials = self._add_list(self._enrolment), self._add_list(self._trials.rows)
        for label, settings in self._expand_systems():
            inputs, values = {"code": train_code, "list": enrolment}, {settings.section: asdict(settings)}
            verifier = plan.add_node(Node(NodeKind.VERIFIER, "verifier", inputs, settings=values), is_job=True)
            inputs = {"code": score_code, "verifier": verifier, "list": trials}
            plan.trial_jobs[label] = plan.add_node(Node(NodeKind.TRIALS, "trials", inputs), is_job=True)
        plan.trial_speakers = self._trials.speakers
        plan.trial_header = list(self._trials.header)
        plan.trial_rows = [(row.cells, row.condition, row.is_target) for row in self._trials.rows]

    def _add_list(self, rows: Sequence[ListRow]) -> str:
        """Add the node for a list's models and recordings. It omits labels and conditions, so no job can see them."""
        paths = label_by_relative_path(list(dict.fromkeys(row.path for row in rows)))
        labels, inputs = (
            {path: label for label, path in paths.items()},
            {"files": self._sources.add_files("files", paths)},
        )
        return self._plan.add_node(
            Node(NodeKind.LIST, "list", inputs, rows=[[*x.model_id, labels[x.path]] for x in rows])
        )

    def _expand_systems(self) -> Iterator[tuple[str, VerifierSettings]]:
        """Yield the label and the settings of each system, and then of each variant that changes one."""
        options = self._config.verification
        for variant in self._config.variants:
            base, changed = (
                variant.settings[VerifierSettings.section],
                {x.removeprefix("verifier.") for x in variant.spec.overrides if x.startswith("verifier.")},
            )
            assert isinstance(base, VerifierSettings)
            suffix = "" if variant is self._config.default else f" with {variant.name}"
            for system in ([base.system] if "system" in changed else options.systems) if changed or not suffix else ():
                if suffix and system == "fusion" and not changed & {"system", "seed"}:  # no other setting affects it
                    continue
                if not (settings := replace(base, system=system)).uses_training_noise:
                    yield system + suffix, settings
                    continue
                for noise in [base.training_noise] if "training_noise" in changed else options.training_noises:
                    yield f"{system}-{noise}{suffix}", replace(settings, training_noise=noise)
