"""Samples become frames of features: mel powers, MFCCs with CMVN and deltas, and lips."""
