"""lhotse's manifests: cuts, or recordings with supervisions. A file's name holds its kind and its split.

Each supervision is an utterance. Its own or its cut's custom recordings `target_recording` and `enrolment` are its
reference and its enrolment.
"""

import gzip
import json
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from onevoice.core.errors import InputError, collect_errors
from onevoice.corpus.model import DEFAULT_CONDITION, Corpus, Mixture, assign_splits, parse_span
from onevoice.io.excerpt import Excerpt, Recording, cut_recording, to_excerpt
from onevoice.io.files import escape_file_name
from onevoice.io.recipe_lists import parse_audio_entry

MANIFEST_PATTERN = re.compile(r".*\.jsonl?(\.gz)?")


def read_lhotse(path: Path) -> Corpus | None:
    """Read the manifests in the directory `path`, or the one file of cuts there. Without any, return None."""
    files = [x for x in (sorted(path.iterdir()) if path.is_dir() else [path]) if MANIFEST_PATTERN.fullmatch(x.name)]
    named = [x for x in files if "cuts" in x.name] or [x for x in files if "supervisions" in x.name]
    if not (
        splits := (assign_splits(named) or dict.fromkeys(named, "devel"))
        if path.is_dir()
        else dict.fromkeys(files, "devel")
    ):
        return None
    corpus, errors = Corpus(is_chime_format=False), list[str]()
    for file, split in splits.items():
        try:
            _add_manifest(corpus, file, split, errors)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{file}: is not a lhotse manifest of cuts or supervisions ({error!r})") from error
    corpus.errors += [(error, None) for error in errors]
    return corpus


def _add_manifest(corpus: Corpus, path: Path, split: str, errors: list[str]) -> None:
    cuts = _read_entries(path)
    if "supervisions" in path.name:
        recordings = {
            x["id"]: x for x in _read_entries(path.with_name(path.name.replace("supervisions", "recordings")))
        }
        cuts = [
            {"id": x["id"], "start": 0, "recording": recordings[x["recording_id"]], "supervisions": [x]} for x in cuts
        ]
    find_file = cache(partial(parse_audio_entry, directory=path.parent))
    for cut in cuts:
        with collect_errors(errors, f"{path}: {cut['id']}: "):
            if "recording" not in cut:
                raise InputError("has no recording of its own; store its audio with lhotse's save_audios")
            for supervision in cut["supervisions"]:
                if not supervision.get("speaker"):
                    raise InputError("has a supervision without a speaker")
                start, custom = (
                    cut["start"] + supervision["start"],
                    cut.get("custom", {}) | supervision.get("custom", {}),
                )
                whole = _convert_recording(cut["recording"], supervision.get("channel"), find_file)
                recording = cut_recording(
                    whole, *parse_span(f"{max(start, 0):.8f}", f"{start + supervision['duration']:.8f}")
                )
                optional = (custom.get("target_recording"), custom.get("enrolment") or custom.get("enrollment"))
                reference, enrolment = (x and _convert_recording(x, None, find_file) for x in optional)
                names = (str(supervision["speaker"]), DEFAULT_CONDITION, escape_file_name(supervision["id"]))
                corpus.add_utterance(
                    Mixture(split, *names, recording, reference, enrolment, supervision.get("text") or "")
                )


def _convert_recording(recording: Mapping[str, Any], channels: Any, find_file: Callable[[str], Recording]) -> Recording:
    """Return the `channels`, which are one id, several or None for all, of a lhotse `recording`."""
    if recording.get("transforms") or any(x["type"] not in ("file", "command") for x in recording["sources"]):
        raise InputError("has transforms, or audio that is not in a local file; store it with lhotse's save_audios")
    selected = (
        [channels]
        if isinstance(channels, int)
        else channels or [x for y in recording["sources"] for x in y["channels"]]
    )
    paths, indices, offset = list[Path](), dict[int, int](), 0
    for source in (x for x in recording["sources"] if set(x["channels"]) & set(selected)):
        excerpt = to_excerpt(find_file(source["source"] + " |" * (source["type"] == "command")))
        if excerpt.channels and len(selected) > 1:
            raise InputError("takes several channels from commands; store its audio with lhotse's save_audios")
        indices |= {x: offset + sum(excerpt.channels) + index for index, x in enumerate(source["channels"])}
        paths, offset, is_extracted = [*paths, *excerpt.paths], offset + len(source["channels"]), bool(excerpt.channels)
    order = tuple(indices[channel] for channel in selected)
    return cut_recording(Excerpt(tuple(paths), channels=order if is_extracted or order != tuple(range(offset)) else ()))


def _read_entries(path: Path) -> list[Any]:
    try:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return [json.loads(x) for x in text.splitlines() if x.strip()] if ".jsonl" in path.name else json.loads(text)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: cannot read this manifest ({getattr(error, 'strerror', None) or error})") from error
