"""Another system's output for a corpus: a directory of audio files that are named like the mixtures."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from onevoice.corpus.metadata import AudioMetadataCache
from onevoice.corpus.model import Mixture
from onevoice.io.discovery import find_audio_files, group_by_stem, list_parent_names
from onevoice.io.files import escape_file_name


def find_system_outputs(
    directory: Path, mixtures: Sequence[Mixture], metadata: AudioMetadataCache
) -> tuple[dict[Mixture, Path], list[str]]:
    """Match files to mixtures.

    Args:
        directory: Holds `<condition>/<utterance>` at any depth and in any format. A sole condition may be omitted.
        mixtures: The mixtures to match.
        metadata: Receives the matched files.

    Returns:
        Each mixture's file, and a message for each that is missing, ambiguous, unreadable or of the wrong length.
    """
    if not directory.is_dir():
        return {}, [f"{directory}: no such directory of a system's output"]
    by_stem, is_flat = group_by_stem(find_audio_files(directory)), len({x.condition for x in mixtures}) == 1
    matches, errors = {}, []
    for mixture in mixtures:
        stem, condition = mixture.utterance.casefold(), escape_file_name(mixture.condition).casefold()
        paths = by_stem.get(f"{mixture.speaker.casefold()}_{stem}") or by_stem.get(stem, [])
        paths = [
            path for path in paths if condition in list_parent_names(path) or (is_flat and path.parent == directory)
        ]
        for hint in (mixture.split, mixture.speaker):
            paths = [x for x in paths if hint.casefold() in list_parent_names(x.relative_to(directory))] or paths
        if len(paths) == 1:
            matches[mixture] = paths[0]
        elif paths:
            errors.append(f"{paths[0]}: and {paths[1]} both match {mixture.path}; remove one")
        else:
            errors.append(f"{directory / mixture.condition / mixture.utterance}.wav: is missing, for {mixture.path}")
    errors += [f"{path}: matches {n} mixtures; name each" for path, n in Counter(matches.values()).items() if n > 1]
    errors += metadata.scan_files(matches.values())
    for mixture, path in matches.items():
        output, noisy = metadata.entries.get(path), metadata.entries.get(mixture.path)
        if output and noisy and not output.has_same_duration(noisy):
            errors.append(f"{path}: its length is {output.length}, but {mixture.path} has {noisy.length}")
    return matches, errors
