"""Metrics of an estimate against its reference, and of detection scores. Functions take the reference first."""
