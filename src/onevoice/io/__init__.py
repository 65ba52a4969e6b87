"""File input and output: audio, archives, tables and atomic writes."""
