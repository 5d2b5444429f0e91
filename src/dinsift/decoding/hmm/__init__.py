"""The HMM decoder runs a Viterbi search over a grammar's graph. The search sees scores, never features."""
