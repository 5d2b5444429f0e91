"""A recogniser is evaluated here, by its word error rate (WER) and its rejection."""
