"""A contact sheet shows the mouths that lip reading sees, side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dinsift.arguments import checked
from dinsift.errors import AudioError, DinsiftError, needing_extra
from dinsift.files import PathLike
from dinsift.outputs import write_output
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth, Video
from dinsift.video.reading import read_mouths

MOST_MOUTHS = 300
_COLUMNS = 15
_CAPTION_HEIGHT = 14


@checked
def contact_sheet(video: PathLike, out: PathLike, *, mouth_only: bool = False, force: bool = False) -> float:
    """Write the mouths of a video, evenly thinned if there are many. Gives the share of pictures that had one."""
    target = Path(out)
    if target.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise DinsiftError(f"{target}: a contact sheet's name must end with .png or .jpg")
    kept: list[Mouth] = []
    step, count, found = 1, 0, 0
    for mouth in read_mouths(Video(video, mouth_only)):
        kept += [mouth] if count % step == 0 else []
        if len(kept) > MOST_MOUTHS:
            kept, step = kept[::2], 2 * step
        count, found = count + 1, found + (mouth.picture is not None)
    if not count:
        raise AudioError(f"{video}: this file has no video")
    write_output(target, "contact sheet", _drawn(kept, target.suffix), [video], force=force)
    return found / count


def _drawn(mouths: Sequence[Mouth], suffix: str) -> bytes:
    with needing_extra("video", "a contact sheet"):
        import cv2

    width, height = WIDTH + 2, HEIGHT + _CAPTION_HEIGHT
    sheet = np.full((-(-len(mouths) // _COLUMNS) * height, _COLUMNS * width, 3), 255, np.uint8)
    for place, (time, picture) in enumerate(mouths):
        top, left = place // _COLUMNS * height, place % _COLUMNS * width
        sheet[top : top + HEIGHT, left : left + WIDTH] = 200 if picture is None else picture[:, :, ::-1]
        caption = f"{time:.2f}" + (" no face" if picture is None else "")
        cv2.putText(
            sheet, caption, (left, top + height - 4), cv2.FONT_HERSHEY_PLAIN, 0.7, (0, 0, 0), 1, cv2.LINE_AA
        )
    return cv2.imencode(suffix, sheet)[1].tobytes()
