"""Applies to the tests and to the doctests in src/."""

import os
import signal
from importlib.util import find_spec

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # pytest's workers already fill the cores
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C, and so would its children

TORCH_PACKAGES = ("enhancement/embedding", "enhancement/neural", "enhancement/training", "enhancement/pretrained")
collect_ignore_glob = [] if find_spec("torch") else [f"src/onevoice/{name}/*" for name in TORCH_PACKAGES]
