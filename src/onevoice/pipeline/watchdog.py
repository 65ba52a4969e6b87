"""Detection of cluster jobs that were killed, for a scheduler without a status command.

`profiles/generic/jobscript.sh` touches a heartbeat file beside Snakemake's markers for as long as its job lives.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

from onevoice.core.errors import logger
from onevoice.io.files import get_stat_signature

HEARTBEAT_TIMEOUT_SECONDS = 10  # plus `--latency-wait`
POLL_SECONDS = 1


def start_watchdog(latency_seconds: float) -> None:
    """Turn each heartbeat file that stops changing into a failure marker, until the process ends."""

    def poll_heartbeats() -> None:
        first_seen: dict[Path, tuple[str, float]] = {}  # by this clock, since the nodes' clocks may differ
        while True:
            time.sleep(POLL_SECONDS)
            for path in Path(".snakemake").glob("tmp.*/*.heartbeat"):
                signature = get_stat_signature(path)
                if path not in first_seen or first_seen[path][0] != signature:
                    first_seen[path] = signature, time.monotonic()
                elif time.monotonic() - first_seen[path][1] > HEARTBEAT_TIMEOUT_SECONDS + latency_seconds:
                    logger.warning("onevoice: cluster job %s has stopped responding, and counts as failed", path.stem)
                    with suppress(OSError):
                        path.rename(path.with_suffix(".jobfailed"))

    threading.Thread(target=poll_heartbeats, daemon=True).start()
