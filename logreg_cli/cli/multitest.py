"""`logreg multitest`."""

from typing import Any

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import progress_bar, report


@click.command(cls=options.Command)
@options.data_argument
@options.require_option
@options.format_option
@options.setting_options("multitest")
def multitest(data: tuple[str, ...], require: tuple[str, ...], style: str, **flags: Any) -> int:
    """Train and test several times, and compare solvers.

    Each run has its own seed, and is scored on the test file or else on stratified folds.
    --solver takes several names, or all.

    \b
    Examples:
      logreg multitest horseColic
      logreg multitest iris --solver sgd1,newton --runs 3
      logreg multitest export.tsv --l2 auto --require 'auc>=0.8'
    """
    job = options.make_job("multitest", data, flags)

    from logreg_cli.jobs.multitest import run_multitest
    from logreg_cli.metrics.gates import exit_code, parse_gates
    from logreg_cli.reports.multitest import multitest_page

    gates = parse_gates(require)
    with progress_bar():
        result = run_multitest(job, gates)
    result["gates"] = [
        gate.check({key.removeprefix("mean_"): v for key, v in each.items()})
        | {"solver": each["solver"]}
        for each in result["results"]
        for gate in gates
    ]
    report(result, lambda: multitest_page(result), style)
    return exit_code(result["gates"])
