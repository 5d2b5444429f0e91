"""Speed, memory and accuracy on real recordings. `docs/benchmarks.md` has the results."""

import os

# Speeds are for one core, and NumPy reads this when it is first imported.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", OMP_NUM_THREADS="1")
