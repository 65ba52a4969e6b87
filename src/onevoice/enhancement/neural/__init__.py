"""The `neural` method: an MVDR beamformer, and a speaker-conditioned network that is trained on one corpus."""
