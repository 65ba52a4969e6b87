"""The `pretrained` method: a speaker-conditioned network that is trained on many speakers, and ships with weights."""
