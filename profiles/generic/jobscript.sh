#!/bin/sh
# properties = {properties}
# A killed job leaves no marker for Snakemake. So this script touches a heartbeat file, which the main process watches.
marker=$(grep -o "[^']*[.]jobfailed" "$0" | tail -n 1)
case "$marker" in /*)
    heartbeat="$(dirname "$marker")/$(basename "$marker" .jobfailed).heartbeat"
    touch "$heartbeat"
    (while kill -0 $$ && touch -c "$heartbeat"; do sleep 2; done) >/dev/null 2>&1 &
    trap 'rm -f "$heartbeat"' EXIT
esac
{exec_job}
