"""`python -m pipelines.sample`."""

from pipelines.sample import COMMAND

COMMAND.start()
