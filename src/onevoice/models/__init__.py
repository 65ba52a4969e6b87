"""Statistical models: Gaussian mixtures, k-means, hidden Markov models and non-negative matrix factorization."""
