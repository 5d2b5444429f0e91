"""One person's takes cannot show how others will say the words, so a calibration for such models is bundled."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from dinsift.decoding.confidence import ConfidenceModel

BUNDLED_CALIBRATION = Path(__file__).parents[2] / "bundled" / "encoder-confidence.safetensors"
# A model of a few voices loses hardly any of their own words. Strangers may lose this many times the usual share.
STRANGER_ALLOWANCE = 3


def bundled_confidence(false_rejects: float) -> ConfidenceModel:
    """`scripts/encoder_confidence.py` fits it, with a threshold for each percentage of strangers' `false_rejects`."""
    arrays = safetensors.numpy.load_file(BUNDLED_CALIBRATION)
    threshold = float(np.interp(false_rejects, *arrays["thresholds"]))
    return replace(ConfidenceModel.restore(arrays), threshold=threshold)
