"""The report command."""

from pipelines.cli.node import command
from transforms.nodes.report import Report

COMMAND = command(Report)

if __name__ == "__main__":
    COMMAND.start()
