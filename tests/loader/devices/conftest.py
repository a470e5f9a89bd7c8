import pytest

import placing


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return placing.write_images(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return placing.write_videos(tmp_path_factory.mktemp("videos"))
