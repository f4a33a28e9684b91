"""How far new rows have moved from those that a model was trained on."""

from logreg_cli.jobs.preparation import Learned


def profiled(learned: Learned) -> Learned:
    """With a summary of each feature in its schema."""
    return learned
