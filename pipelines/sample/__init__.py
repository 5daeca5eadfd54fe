"""Write a made-up exercise of any size, as capture bundles or a pcap."""

import os

from pipelines.cli.command import Call, Command
from pipelines.cli.terminal import say
from pipelines.sample.options import SampleOptions
from transforms.config.options import Options


class Destination(Options):
    output: str = os.path.join("out", "sample")
    """A new or empty folder for bundles, or a .pcap."""


def run(call: Call) -> int:
    from pipelines.sample.write import write_sample
    from transforms.diagnostics.words import counted, size

    output = call.options(Destination).output
    paths = write_sample(output, call.options(SampleOptions))
    total = sum(map(os.path.getsize, paths))
    say(f"Wrote {counted(len(paths), 'files')} ({size(total)}) to {output}.")
    return 0


COMMAND = Command(
    "sample",
    __doc__,
    {"Output": Destination, "Exercise": SampleOptions},
    run,
    examples=("--output out/sample", "--output exercise.pcap --entities 500 --duration 3600"),
    on_beam=False,
)
