"""Corpora are read, split, stored and downloaded here."""
