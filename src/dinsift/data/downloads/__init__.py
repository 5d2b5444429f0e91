"""The recordings that the recipes and benchmarks use are built from public corpora."""
