"""Whole-word GMM-HMMs score the MFCCs, directly or behind an enhancer."""
