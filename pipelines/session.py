"""Run a session template's nodes as one job, which reads each input once."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pipelines.cli import live, templates
from pipelines.cli.command import Call, Command
from transforms.config.commands import Live, Logging, SessionRun
from transforms.config.nodes import FilterConfig
from transforms.config.reading import ReadOptions
from transforms.config.template import Template
from transforms.store.outcome import Outcome

if TYPE_CHECKING:
    from transforms.nodes.inputs import Capture


def run(call: Call) -> int:
    started, options, mode = time.monotonic(), call.options(SessionRun), call.options(Live)
    template = templates.load(options)
    live.check_runner(call)
    template = template.changed(lambda name, config: live.following(config, name, mode))
    from pipelines.cli.results import report
    from transforms.nodes.inputs import Inputs
    from transforms.nodes.reading import settings_for
    from transforms.watch import watch

    if not mode.watch:
        return report(COMMAND, _launch(call, template), started)
    later = template.changed(lambda _, config: live.continuing(config))
    capture, settings = _capture(call, later), settings_for(call.options(ReadOptions))
    return watch(
        lambda first: list(_launch(call, template if first else later).values()),
        lambda: Inputs(capture, settings).all(),
        mode.interval,
    )


def _capture(call: Call, template: Template) -> Capture:
    from transforms.nodes.sessions import session
    from transforms.store.history import folder_for

    options, mode = call.options(SessionRun), call.options(Live)
    history = folder_for(options.output, inside=True) if mode.watch else None
    return replace(session(template, options.input, options.output), live=mode.on, history=history)


def _launch(call: Call, template: Template) -> dict[tuple[str, str], Outcome]:
    from pipelines.cli.launch import launch
    from transforms.session_graphs import session_graph, stream_graph

    options, reading, mode = call.options(SessionRun), call.options(ReadOptions), call.options(Live)
    capture = _capture(call, template)
    templates.check_output(call, options, template)
    if mode.streaming:
        filters = [node for node in template.nodes if isinstance(node.config, FilterConfig)]
        graph = partial(stream_graph, capture, reading, mode, filters, options.output)
    else:
        graph = partial(session_graph, capture, template, options.output, reading)
    return launch(graph, call.beam_flags, call.options(Logging).verbose, mode)


COMMAND = Command(
    "session",
    __doc__,
    {"Session": SessionRun, "Reading": ReadOptions, "Live captures": Live, "Logging": Logging},
    run,
    examples=("--template templates/sessions/debrief.json --input bundles/ --output out/debrief",),
)

if __name__ == "__main__":
    COMMAND.start()
