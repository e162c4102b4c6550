import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Tests and the processes they start never touch the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    os.environ["SER_REPRO_CACHE"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def shared():
    """Real corpora, weights and format samples, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpora").is_dir():
        pytest.skip("needs the real corpora, weights and format samples in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo(cache):
    from ser_repro import load_corpus

    return load_corpus("demo")
