"""Corpora: reading, validation and generation."""
