"""The hydrate_v2 command."""

from pipelines.cli.node import command
from transforms.nodes.hydrate_v2 import HydrateV2

COMMAND = command(HydrateV2)

if __name__ == "__main__":
    COMMAND.start()
