"""Audio is read, resampled and mixed here, from files, pipes and microphones."""
