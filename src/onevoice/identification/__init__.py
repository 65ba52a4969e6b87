"""Text-independent speaker identification."""
