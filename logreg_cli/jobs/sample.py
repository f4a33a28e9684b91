"""The names by which `multitest` knows `excerpt`."""

from logreg_cli.jobs.excerpt import Excerpt as Sample
from logreg_cli.jobs.excerpt import excerpt_of_rows as draw_sample

__all__ = ["Sample", "draw_sample"]
