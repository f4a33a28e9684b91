"""Whole-process timings of logreg against the fastest peers: python -m benchmarks."""
