"""A convolutional time-delay neural network (CNN-TDNN) gives the state posteriors of a hybrid HMM."""
