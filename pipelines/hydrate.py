"""The hydrate command."""

from pipelines.cli.node import command
from transforms.nodes.hydrate import Hydrate

COMMAND = command(Hydrate)

if __name__ == "__main__":
    COMMAND.start()
