"""Taught words are learnt on the features of a pretrained encoder."""
