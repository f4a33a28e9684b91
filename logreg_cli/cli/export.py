"""`logreg export`."""

import click

from logreg_cli.cli import options
from logreg_cli.cli.terminal import reader_may_leave, write
from logreg_cli.runtime.output import atomic_write, check_outputs


@click.command(cls=options.Command)
@options.model_argument
@click.option(
    "--to",
    "language",
    type=click.Choice(["sql", "python"]),
    required=True,
    help="One SELECT, or one file that needs only the standard library.",
)
@click.option("-o", "--output", type=options.FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--table",
    default="data",
    metavar="NAME",
    help="The table that the SQL reads, as NAME or SCHEMA.NAME. Default: data.",
)
def export(model_path: str, language: str, output: str | None, table: str) -> None:
    """Write a model, with its preparation, as SQL or Python.

    \b
    Examples:
      logreg export iris.model.json --to sql --table flowers
      logreg export iris.model.json --to python -o iris_model.py
    """
    output = None if output == "-" else output
    check_outputs([output], [model_path])

    from logreg_cli.export.python import export_python
    from logreg_cli.export.sql import export_sql

    model = options.load_model(model_path)
    code = export_sql(model, table) if language == "sql" else export_python(model)
    with reader_may_leave():
        if output:
            with atomic_write(output) as file:
                file.write(code.encode(errors="replace"))
        else:
            write(code)
