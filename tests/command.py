"""Run the real command line."""

import subprocess
import sys


def run_onevoice(*arguments, cwd=None, env=None):
    command = [sys.executable, "-m", "onevoice", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


def assert_success(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def get_error_line(result):
    """The one line with which a command refused."""
    assert result.returncode not in (0, 1), result.stdout + result.stderr
    (line,) = [line for line in result.stderr.splitlines() if line and not line.startswith(("Compiling", "Running:"))]
    return line
