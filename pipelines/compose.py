"""Join a journal's parts, or windows of audio, into one file, as a full replay would write it."""

import time

from pipelines.cli.command import Call, Command
from pipelines.cli.terminal import say
from transforms.config.options import Options
from transforms.diagnostics.words import counted


class ComposeOptions(Options):
    input: str
    """A node store with a journal, or windows of audio. Any other's artefact is copied as it is."""
    output: str
    """The file to write, with the ending of the store's format, such as .csv, .ndjson or .zip."""


def run(call: Call) -> int:
    started, options = time.monotonic(), call.options(ComposeOptions)
    from transforms.steps import summary
    from transforms.steps.compose import compose

    outcome = compose(options.input, options.output)
    for warning in summary.warnings(outcome.tally.warnings):
        say(warning)
    if outcome.rejects:
        count = counted(outcome.tally.counts["rejects"], "rejects")
        say(f"The store's runs had {count}, kept in {outcome.rejects}.")
    say(summary.headline(outcome, time.monotonic() - started))
    return 0


COMMAND = Command(
    "compose",
    __doc__,
    {"Places": ComposeOptions},
    run,
    examples=("--input out/journal --output out/pdus.csv",),
    on_beam=False,
)

if __name__ == "__main__":
    COMMAND.start()
