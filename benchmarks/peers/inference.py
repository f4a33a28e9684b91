"""DATA: coefficients and average marginal effects with their errors, by statsmodels."""

import json
import sys

import numpy as np
from statsmodels.discrete.discrete_model import Logit

from .common import read


def main(path: str) -> None:
    frame = read(path)
    y = frame.drop_in_place("y").to_numpy()
    x = np.column_stack([np.ones(len(y)), frame.to_numpy()])
    del frame
    fitted = Logit(y, x, check_rank=False).fit(disp=False)
    margins = fitted.get_margeff()
    terms = zip(fitted.params, fitted.bse, strict=True)
    effects = zip(margins.margeff, margins.margeff_se, strict=True)
    result = {
        "terms": [{"coefficient": value, "std_error": error} for value, error in terms],
        "margins": [{"effect": value, "std_error": error} for value, error in effects],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
