"""Kaldi-style lists, and the audio that they name: a path, or a shell command, which is parsed and never run."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from onevoice.core.errors import InputError
from onevoice.io.excerpt import Excerpt, Recording
from onevoice.io.tables import read_text

# The commands that only decode one file to WAV on standard output. FILE is the file, and N a channel from 1.
DECODING_COMMANDS = [
    re.compile(pattern.replace("FILE", r"(?P<file>[^-\s]\S*)").replace("N", r"(?P<channel>[1-9]\d*)"))
    for pattern in (
        r"cat FILE",
        r"flac(?: -[cds]+| --decode| --stdout| --silent)+ FILE",
        r"sph2pipe(?: -f (?:wav|rif)| -p)*(?: -c N)?(?: -f (?:wav|rif)| -p)* FILE",
        r"sox(?: -t \w+)? FILE(?: -b 16| -e signed(?:-integer)?| -t wav)+ -(?: remix N)?",
        r"ffmpeg(?: -nostdin| -hide_banner| -(?:v|loglevel) \w+)* -i FILE"
        r"(?: -vn| -(?:acodec|c:a) pcm_s16le)* -f wav (?:-|pipe:1)",
    )
]


def parse_audio_entry(entry: str, directory: Path) -> Recording:
    """Return the recording of `entry`, a line's value in a `wav.scp` in `directory`. A command ends with `|`."""
    if not entry.endswith("|"):
        return find_listed_file(entry, directory)
    with suppress(ValueError):
        program, *arguments = shlex.split(entry[:-1])
        command = " ".join(word.replace(" ", "\0") for word in (Path(program).name, *arguments))
        for match in filter(None, (pattern.fullmatch(command) for pattern in DECODING_COMMANDS)):
            if not re.search(r"[`$;&<>|]", command):
                path, channel = (
                    find_listed_file(match["file"].replace("\0", " "), directory),
                    match.groupdict().get("channel"),
                )
                return Excerpt((path,), channels=(int(channel) - 1,)) if channel else path
    raise InputError(
        f"'{entry}' is a command that does more than decode one file, and is never run; list its output as a file"
    )


def find_listed_file(name: str, directory: Path) -> Path:
    """Return the file `name` of a list in `directory`. A relative one counts from the recipe, which is a parent."""
    if Path(name).is_absolute():
        return Path(name)
    return next(
        (parent / name for parent in (directory, *directory.parents) if (parent / name).is_file()), directory / name
    )


def read_kaldi_table(path: Path) -> dict[str, str]:
    """Return the rest of each line of the file at `path` by its first word, or nothing if there is no such file."""
    lines = (line.split(None, 1) for line in (read_text(path).splitlines() if path.exists() else ()))
    table: dict[str, str] = {}
    for key, *rest in filter(None, lines):
        if table.setdefault(key, value := "".join(rest).strip()) != value:
            raise InputError(f"{path}: lists '{key}' twice; remove one")
    return table
