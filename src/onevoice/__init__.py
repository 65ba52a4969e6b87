"""Extract one enrolled speaker from noisy recordings, and tell who is speaking.

Each name here is imported when it is first used, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onevoice.api.batch import Outcome as Outcome
    from onevoice.api.batch import enhance_files as enhance_files
    from onevoice.api.enhancement import enhance as enhance
    from onevoice.api.enrolment import enrol as enrol
    from onevoice.api.identification import Match as Match
    from onevoice.api.identification import identify as identify
    from onevoice.api.mixing import mix as mix
    from onevoice.api.scoring import score as score
    from onevoice.api.scoring import score_files as score_files
    from onevoice.api.training import train as train
    from onevoice.api.verification import Verdict as Verdict
    from onevoice.api.verification import score_trials as score_trials
    from onevoice.api.verification import train_verifier as train_verifier
    from onevoice.api.verification import verify as verify
    from onevoice.core.errors import InputError as InputError
    from onevoice.enhancement.speaker import Speaker as Speaker
    from onevoice.verification.settings import VerifierSettings as VerifierSettings
    from onevoice.verification.verifier import Verifier as Verifier

_EXPORTS = {
    "api.batch": ("Outcome", "enhance_files"),
    "api.enhancement": ("enhance",),
    "api.enrolment": ("enrol",),
    "api.identification": ("Match", "identify"),
    "api.mixing": ("mix",),
    "api.scoring": ("score", "score_files"),
    "api.training": ("train",),
    "api.verification": ("Verdict", "score_trials", "train_verifier", "verify"),
    "core.errors": ("InputError",),
    "enhancement.speaker": ("Speaker",),
    "verification.settings": ("VerifierSettings",),
    "verification.verifier": ("Verifier",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'onevoice' has no attribute '{name}'")
    return getattr(importlib.import_module(f"onevoice.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
