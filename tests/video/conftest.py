import functools

import pytest

from tests.video import footage


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """The path of one of `footage`'s named videos, made on first use. Do not change the file."""
    folder = tmp_path_factory.mktemp("videos")
    makers = footage.COLOUR_VIDEOS | footage.OTHER_VIDEOS
    return functools.cache(lambda name: makers[name](folder / name))
