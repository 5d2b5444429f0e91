"""SPLICE and linear projections are enhancers in front of Gaussians. Adaptation moves only those Gaussians."""
