"""Kaldi data directories: `train/`, and `dev/` or `test/`.

wav.scp          recording -> a path or a command
segments         utterance -> recording, start and end in seconds, and perhaps a channel; optional
utt2spk, text    utterance -> speaker, transcript
spk1.scp         ESPnet's references, by utterance or recording; optional
enroll_spk1.scp  ESPnet's enrolments, by utterance; optional
"""

import re
from dataclasses import replace
from pathlib import Path

from onevoice.core.errors import InputError, collect_errors
from onevoice.corpus.model import DEFAULT_CONDITION, Corpus, Mixture, assign_splits, parse_span
from onevoice.io.excerpt import Recording, cut_recording, to_excerpt
from onevoice.io.files import escape_file_name
from onevoice.io.recipe_lists import parse_audio_entry, read_kaldi_table


def read_kaldi(root: Path) -> Corpus | None:
    """Read the data directories in `root` or `root/data`, or `root` itself. Without any, return None."""
    scripts = sorted(root.glob("*/wav.scp")) or sorted(root.glob("data/*/wav.scp"))
    directories = {root: "devel"} if (root / "wav.scp").is_file() else assign_splits([x.parent for x in scripts])
    corpus, errors = Corpus(is_chime_format=False), list[str]()
    for directory, split in directories.items():
        _add_directory(corpus, directory, split, errors)
    corpus.errors += [(error, None) for error in errors]
    return corpus if directories else None


def _add_directory(corpus: Corpus, directory: Path, split: str, errors: list[str]) -> None:
    speakers, transcripts, segments = (read_kaldi_table(directory / name) for name in ("utt2spk", "text", "segments"))
    recordings, references, enrolments = (
        _read_script(directory / name, errors) for name in ("wav.scp", "spk1.scp", "enroll_spk1.scp")
    )
    if not speakers:
        raise InputError(f"{directory / 'utt2spk'}: is missing or empty, and every utterance needs its speaker")
    for utterance in segments or recordings:
        with collect_errors(errors, f"{directory}: utterance {utterance}: "):
            key, start, end, *channel = (
                (*segments[utterance].split(), "", "") if segments else (utterance, "0", "-1", "")
            )
            if key not in recordings or not speakers.get(utterance):
                raise InputError("has no speaker in utt2spk" if key in recordings else f"'{key}' is not in wav.scp")
            if (recording := recordings[key]) is None:
                continue
            if channel and channel[0].isdecimal():
                recording = replace(to_excerpt(recording), channels=(int(channel[0]),))
            recording = cut_recording(recording, *parse_span(start, None if re.fullmatch(r"-1(\.0*)?", end) else end))
            optional = (
                references.get(utterance) or references.get(key),
                enrolments.get(utterance),
                transcripts.get(utterance, ""),
            )
            corpus.add_utterance(
                Mixture(
                    split, speakers[utterance], DEFAULT_CONDITION, escape_file_name(utterance), recording, *optional
                )
            )


def _read_script(path: Path, errors: list[str]) -> dict[str, Recording | None]:
    recordings: dict[str, Recording | None] = {}
    for key, entry in read_kaldi_table(path).items():
        recordings[key] = None
        with collect_errors(errors, f"{path}: {key}: "):
            recordings[key] = parse_audio_entry(entry, path.parent)
    return recordings
