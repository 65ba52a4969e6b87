"""Definitions that every layer uses: array conventions, settings, errors and parallel maps."""
