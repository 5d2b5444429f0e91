"""The training pipeline makes models of any kind. Recognition never imports this package."""
