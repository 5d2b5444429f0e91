"""Each kind of model has a folder here, with its `model`, `train` and `adapt` modules."""
