"""Speaker arguments: loaded speakers, speaker files, or directories of them."""

from collections.abc import Iterable
from pathlib import Path

from onevoice.api.sources import to_list
from onevoice.core.errors import collect_errors, raise_errors
from onevoice.enhancement.speaker import Speaker, load_speaker_once
from onevoice.io.discovery import is_hidden
from onevoice.io.files import PathLike

MAX_EAGER_FILES = 4  # of more, only the voiceprints are held, since a whole file takes several megabytes
Speakers = PathLike | Iterable[Speaker | PathLike]


def load_speakers(speakers: Speakers) -> list[tuple[Speaker, Path | None]]:
    """Return each of `speakers`, with its file if it has one. The errors of all files are raised together."""
    loaded: list[tuple[Speaker, Path | None]] = []
    files, errors = dict[Path, Path](), list[str]()
    for item in to_list(speakers):
        if isinstance(item, Speaker):
            loaded.append((item, None))
        elif paths := _list_speaker_files(Path(item)):
            files |= {path.resolve(): path for path in paths}
        else:
            errors.append(f"{item}: no speaker files (.npz) in this directory; make them with 'onevoice enrol'")
    for path in files.values():
        with collect_errors(errors):
            if len(files) > MAX_EAGER_FILES:
                loaded.append((Speaker.load_lazily(path, "voiceprint"), path))
            else:
                loaded.append((load_speaker_once(path), path))
    raise_errors(errors if errors or loaded else ["speakers is empty; pass at least one"])
    return loaded


def _list_speaker_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix.lower() == ".npz" and not is_hidden(file.name))
