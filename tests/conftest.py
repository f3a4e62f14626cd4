import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real benchmarks."""
    if not os.environ.get("TRACKWRIGHT_DATA"):
        pytest.skip("TRACKWRIGHT_DATA is not set")
    return Path(os.environ["TRACKWRIGHT_DATA"]).resolve()
