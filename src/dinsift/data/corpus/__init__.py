"""A corpus is a list of recordings with their transcripts."""
