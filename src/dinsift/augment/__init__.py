"""Data augmentation turns aligned recordings into many varied examples."""
