"""Enrolment lists and trial lists: CSV files with the columns `speaker`, `phrase` and `path`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from onevoice.core.errors import InputError, collect_errors, logger, raise_errors
from onevoice.io.recipe_lists import parse_audio_entry, read_kaldi_table
from onevoice.io.tables import CsvRow, normalize_name, read_table, read_text, write_table

LIST_COLUMNS = ("speaker", "phrase", "path")
MIN_SPEAKERS = 3
MAX_MODELS = 500
MAX_ERRORS = 50
LABELS = {
    **dict.fromkeys(("target", "true", "yes", "1"), True),
    **dict.fromkeys(("nontarget", "non-target", "impostor", "false", "no", "0"), False),
}


class ModelId(NamedTuple):
    """The speaker and pass-phrase that identify a model."""

    speaker: str
    phrase: str

    def normalize_names(self) -> "ModelId":
        """Return the form in which identifiers are compared."""
        return ModelId(normalize_name(self.speaker), normalize_name(self.phrase))

    def describe_missing(self) -> str:
        """Return the error message for a model that is not enrolled."""
        return f"speaker '{self.speaker}' is not enrolled with phrase '{self.phrase}'; check the enrolment list"


@dataclass(frozen=True)
class ListRow:
    model_id: ModelId
    path: Path
    location: str  # the list and the line
    cells: Sequence[str] = ()  # as written
    condition: str = ""
    is_target: bool | None = None  # None without a label


@dataclass(frozen=True)
class TrialList:
    header: Sequence[str]
    rows: Sequence[ListRow]

    @property
    def labels(self) -> list[bool | None]:
        return [row.is_target for row in self.rows]

    @property
    def conditions(self) -> list[str]:
        return [row.condition for row in self.rows]

    @property
    def speakers(self) -> list[str]:
        return [normalize_name(row.model_id.speaker) for row in self.rows]

    def write_scores(self, path: Path, scores: Iterable[float]) -> None:
        """Write the list's columns unchanged to `path`, followed by `scores` in the column `score`."""
        rows = ([*row.cells, round(float(score), 6)] for row, score in zip(self.rows, scores, strict=True))
        write_table(path, [*self.header, "score"], rows)


def read_enrolment(path: Path) -> list[ListRow]:
    """Read the enrolment list at `path`. All of its errors are raised together."""
    _, csv_rows, errors = _read_list(path)
    rows = [_convert_row(row) for row in csv_rows]
    models_by_path: dict[Path, ModelId] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        model_id, speaker = row.model_id.normalize_names(), row.model_id.speaker
        if models_by_path.setdefault(row.path.resolve(), model_id) != model_id:
            errors.append(f"{row.location}: {row.path.name} is already an utterance of another speaker or phrase")
        if (first := spellings.setdefault(model_id.speaker, speaker)) != speaker:
            errors.append(
                f"{row.location}: is '{speaker}' the same person as '{first}'? Spell both alike, or rename one"
            )
    raise_errors(errors)
    validate_model_counts([row.model_id for row in rows], str(path))
    return rows


def read_trials(path: Path, enrolled: Iterable[ModelId] | None = None) -> TrialList:
    """Read the trial list at `path`, whose models must be in `enrolled` if set. All errors are raised together."""
    if re.match(r"\s*[^\s,;]+[ \t]+[^\s,;]+[ \t]+(non)?target\s*(\n|$)", text := read_text(path), re.IGNORECASE):
        return _read_kaldi_trials(path, text, list(enrolled or ()))
    header, csv_rows, errors = _read_list(path)
    if any("score" in row.values for row in csv_rows):
        errors.append(f"{path}: already has a column 'score'; rename or remove it")
    if invalid := next((row for row in csv_rows if row["label"] and row["label"].lower() not in LABELS), None):
        message = "%s: the label '%s' is neither target nor nontarget, so error rates are left out"
        logger.warning(message, invalid.location, invalid["label"])
    rows = [_convert_row(row, None if invalid else LABELS.get(row["label"].lower())) for row in csv_rows]
    raise_errors(errors if enrolled is None else errors + find_unknown_models(rows, enrolled))
    return TrialList(header, rows)


def validate_model_counts(model_ids: Sequence[ModelId], source: str) -> None:
    """Raise an `InputError` that names `source` if `model_ids` hold too many models or too few speakers."""
    distinct = {model_id.normalize_names() for model_id in model_ids}
    if len(distinct) > MAX_MODELS:
        raise InputError(f"{source}: has over {MAX_MODELS} pairs of speaker and phrase; make several verifiers")
    if (count := len({model_id.speaker for model_id in distinct})) < MIN_SPEAKERS:
        reason = "scores are normalized by the other enrolled speakers"
        raise InputError(f"{source}: too few speakers ({count}); {reason}, so enrol at least {MIN_SPEAKERS}")


def find_unknown_models(rows: Sequence[ListRow], enrolled: Iterable[ModelId]) -> list[str]:
    """Return an error message for the first of `rows` of each model that is not in `enrolled`."""
    known, unknown = {model_id.normalize_names() for model_id in enrolled}, dict[ModelId, ListRow]()
    for row in rows:
        if (model_id := row.model_id.normalize_names()) not in known:
            unknown.setdefault(model_id, row)
    return [f"{row.location}: {row.model_id.describe_missing()}" for row in unknown.values()]


def _read_kaldi_trials(path: Path, text: str, enrolled: Sequence[ModelId]) -> TrialList:
    """Read lines of a model, an utterance and a label. A `wav.scp` beside `path` gives the utterances' files."""
    models: dict[str, set[ModelId]] = defaultdict(set)
    for each in enrolled:
        for name in (each.speaker, *(separator.join(each).replace(" ", separator) for separator in "_-")):
            models[normalize_name(name)].add(each)
    entries, rows, errors = read_kaldi_table(path.with_name("wav.scp")), [], list[str]()
    find_audio = cache(lambda utterance: parse_audio_entry(entries.get(utterance) or utterance, path.parent))
    for number, cells in enumerate(map(str.split, text.splitlines()), 1):
        with collect_errors(errors, f"{(location := f'{path}, line {number}')}: "):
            if not cells:
                continue
            if len(cells) != 3 or cells[2].lower() not in LABELS:
                raise InputError("must hold a model, an utterance, and target or nontarget")
            if len(matches := models[normalize_name(cells[0])]) != 1:
                raise InputError(f"'{cells[0]}' names {len(matches)} enrolled models; write it as speaker_phrase")
            if not (isinstance(file := find_audio(cells[1]), Path) and file.is_file()):
                raise InputError(f"'{cells[1]}' is no whole file, and no entry of a wav.scp beside the list")
            rows.append(ListRow(min(matches), file, location, cells, "", LABELS[cells[2].lower()]))
    raise_errors(errors[:MAX_ERRORS])
    return TrialList(["model", "utterance", "label"], rows)


def _read_list(path: Path) -> tuple[list[str], list[CsvRow], list[str]]:
    """Return the header, the complete rows, and the errors of the rows that are incomplete or name no file."""
    header, rows = read_table(path, LIST_COLUMNS)
    if not rows:
        raise InputError(f"{path}: has no rows under its header")
    complete_rows, errors, checked_paths = [], [], set()
    for row in rows:
        if empty := [column for column in LIST_COLUMNS if not row[column]]:
            errors.append(f"{row.location}: has no {' or '.join(empty)}")
            continue
        complete_rows.append(row)
        if row["path"] not in checked_paths and not row.resolve_path("path").is_file():
            errors.append(f"{row.location}: no such file {row.resolve_path('path')}; paths are relative to the list")
        checked_paths.add(row["path"])
    return header, complete_rows, errors


def _convert_row(row: CsvRow, is_target: bool | None = None) -> ListRow:
    model_id = ModelId(row["speaker"], row["phrase"])
    return ListRow(model_id, row.resolve_path("path"), row.location, row.cells, row["condition"], is_target)
