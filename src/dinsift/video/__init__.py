"""Video is read here, and reduced to pictures of the mouth."""
