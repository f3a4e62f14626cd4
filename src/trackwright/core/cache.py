"""Where results that can be computed again are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`TRACKWRIGHT_CACHE`, or the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("TRACKWRIGHT_CACHE") or user_cache_path("trackwright"))
