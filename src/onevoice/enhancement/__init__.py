"""Target speaker extraction: stages, the executor that runs them, and one package per method."""
