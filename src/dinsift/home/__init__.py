"""Compiles Home Assistant's sentence templates and entity names to a grammar."""
