"""Sparse classification explains the audio as a sum of exemplars, by NMF (Sun et al.)."""
