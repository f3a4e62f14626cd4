"""Names for the kinds of array in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Image: TypeAlias = NDArray[np.uint8]
"""(height, width, 3) in OpenCV's channel order: blue, green, red."""

Record: TypeAlias = Any
"""One row of a structured array. Compiled code reads and writes its fields as attributes."""
Records: TypeAlias = Any
"""A structured array."""
