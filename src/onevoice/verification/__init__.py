"""Text-dependent speaker verification."""
