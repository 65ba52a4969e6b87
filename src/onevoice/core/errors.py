"""The exception for invalid user input, and its presentation on the command line."""

import difflib
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

EXIT_ERROR = 2  # 1 is reserved for a rejected claim
EXIT_INTERRUPTED = 130

logger = logging.getLogger("onevoice")


class InputError(ValueError):
    """Invalid user input. Each argument is a one-line message that names the file or setting and a remedy."""

    @property
    def faults(self) -> tuple[str, ...]:
        """The error messages."""
        return self.args

    def __str__(self) -> str:
        return "\n".join(self.args)


@contextmanager
def collect_errors(errors: list[str], prefix: str = "") -> Iterator[None]:
    """Suppress an `InputError` from the block, and append its messages to `errors`, each after `prefix`."""
    try:
        yield
    except InputError as error:
        errors += [prefix + message for message in error.args]


def raise_errors(errors: Iterable[str]) -> None:
    """Raise one `InputError` with the distinct non-empty messages in `errors`, if there are any."""
    if messages := dict.fromkeys(filter(None, errors)):
        raise InputError(*messages)


def describe_unknown_name(kind: str, name: str, known_names: Iterable[str]) -> str:
    """Return the message for an unknown `name` of a `kind`, with the closest of `known_names` or else all of them."""
    names = list(known_names)
    closest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    suggestion = f"did you mean '{closest[0]}'?" if closest else f"choose from {', '.join(names)}"
    return f"unknown {kind} '{name}'; {suggestion}"


def get_error_messages(error: InputError | OSError) -> tuple[str, ...]:
    """Return the one-line messages that describe `error` to a user."""
    if isinstance(error, InputError):
        return error.args
    return (f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error),)


def report_error(error: InputError | OSError | KeyboardInterrupt) -> int:
    """Print the messages of `error` to standard error, and return the exit status."""
    for message in ("interrupted",) if isinstance(error, KeyboardInterrupt) else get_error_messages(error):
        print(f"onevoice: {message}", file=sys.stderr)
    return EXIT_INTERRUPTED if isinstance(error, KeyboardInterrupt) else EXIT_ERROR
