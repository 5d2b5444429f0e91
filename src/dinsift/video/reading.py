"""A video file is read as a series of mouths."""

from collections.abc import Iterator

from dinsift.audio.files import is_sound_only
from dinsift.video.mouths import Mouth, Video


def read_mouths(video: Video) -> Iterator[Mouth]:
    """Yield one for each picture, in order of time. A file that has only audio gives none."""
    if not is_sound_only(video.path):
        from dinsift.video.mouth_cutting import cut_mouths  # it needs the video extra
        from dinsift.video.pictures import read_pictures

        yield from cut_mouths(read_pictures(video.path), mouth_only=video.mouth_only)
