"""Audio-visual models fuse streams of sound and lips (Kashiwagi et al.)."""
