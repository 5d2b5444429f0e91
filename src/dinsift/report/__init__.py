"""Results are drawn as one self-contained web page."""
