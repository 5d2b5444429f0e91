import base64

import cv2
import numpy as np
import pytest

from dinsift import AudioError
from dinsift.serve.pictures import decode_jpeg


def encode_jpeg(width, height):
    return base64.b64encode(cv2.imencode(".jpg", np.zeros((height, width, 3), np.uint8))[1]).decode()


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (1080, 1920), (1920, 1920)])
def test_picture_within_the_limit_is_decoded(width, height):
    assert decode_jpeg(encode_jpeg(width, height)).shape == (height, width, 3)


@pytest.mark.parametrize(("width", "height"), [(2560, 1440), (1440, 2560), (1921, 8), (4000, 4000)])
def test_picture_over_the_limit_is_refused(width, height):
    with pytest.raises(AudioError, match="1920 by 1920"):
        decode_jpeg(encode_jpeg(width, height))
