"""The design matrix, a block of rows at a time. Arrays have the rows along their last axis."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
