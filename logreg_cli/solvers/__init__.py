"""The solver registry. A new solver is one file here and one line in `SOLVERS`.

A solver is a function `(objective, start, run)` that yields one `Iterate` after another.
`loop.minimise` decides when to stop. This module imports none of them, so `--help` stays quick.
"""

from dataclasses import dataclass

TUNING = ("step", "tol", "shuffle", "average", "l1", "firth", "cluster")


@dataclass(frozen=True)
class Solver:
    location: str  # module:function
    honours: str  # which of TUNING it accepts
    exact: bool  # whether it must converge, or only runs its budget
    iterations: int  # the default budget


SOLVERS = {
    "grad-ascent": Solver("batch:gradient_ascent", "step cluster", False, 500),
    "gd": Solver("batch:gradient_descent", "step tol cluster", False, 10_000),
    "sgd0": Solver("stochastic:constant_step", "step shuffle average", False, 150),
    "sgd1": Solver("stochastic:falling_step", "step shuffle average", False, 150),
    "newton": Solver("newton:newton", "tol l1 firth cluster", True, 500),
    "dfp": Solver("quasi_newton:dfp", "tol firth cluster", True, 10_000),
    "lbfgs": Solver("quasi_newton:lbfgs", "tol firth cluster", True, 10_000),
    "auto": Solver("auto:auto", "tol l1 firth cluster", True, 10_000),
}
