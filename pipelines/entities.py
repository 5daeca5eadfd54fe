"""The entities command."""

from pipelines.cli.node import command
from transforms.nodes.entities import Entities

COMMAND = command(Entities)

if __name__ == "__main__":
    COMMAND.start()
