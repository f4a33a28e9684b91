"""DATA: coefficients and average marginal effects with their errors, by statsmodels."""

import json
import sys
from functools import partial

import numpy as np
from statsmodels.discrete.discrete_model import Logit
from statsmodels.tools.numdiff import approx_fprime_cs

from .common import read

_ROWS = 2_000


def main(path: str) -> None:
    frame = read(path)
    y = frame.drop_in_place("y").to_numpy()
    x = np.column_stack([np.ones(len(y)), frame.to_numpy()])
    del frame
    fitted = Logit(y, x, check_rank=False).fit(disp=False)
    # The steps of get_margeff, which for all rows at once would need about 45 GB.
    slopes, jacobian = 0, 0
    for rows in np.array_split(x, 1 + len(x) // _ROWS):
        effects_at = partial(fitted.model._derivative_exog, exog=rows)
        slopes += effects_at(fitted.params).sum(axis=0) / len(x)
        jacobian += approx_fprime_cs(fitted.params, lambda b, f=effects_at: f(b).sum(0)) / len(x)
    errors = np.sqrt(np.diag(jacobian @ fitted.cov_params() @ jacobian.T))
    terms = zip(fitted.params, fitted.bse, strict=True)
    effects = zip(slopes[1:], errors[1:], strict=True)
    result = {
        "terms": [{"coefficient": value, "std_error": error} for value, error in terms],
        "margins": [{"effect": value, "std_error": error} for value, error in effects],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
