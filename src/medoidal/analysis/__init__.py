"""From a fit to a decision: silhouettes, the choice of k, cluster profiles and stability."""
