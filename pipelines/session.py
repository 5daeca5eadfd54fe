"""Run a session template's nodes as one job, which reads each input once."""

import time
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

from pipelines.cli import live, templates
from pipelines.cli.command import Call, Command
from transforms.config.commands import Live, Logging, SessionRun
from transforms.config.nodes import FilterConfig, NodeConfig
from transforms.config.reading import ReadOptions
from transforms.config.template import Template
from transforms.store.outcome import Outcome


def run(call: Call) -> int:
    started, options, mode = time.monotonic(), call.options(SessionRun), call.options(Live)
    template = templates.load(options)
    live.check_runner(call)
    template = template.changed(lambda name, config: live.following(config, name, mode))
    from pipelines.cli.results import report
    from transforms.nodes.sessions import session
    from transforms.watch import watch

    if not mode.watch:
        return report(COMMAND, _launch(call, template), started)
    rounds = chain([template], repeat(template.changed(_continuing)))
    inputs = session(template, options.input, options.output).inputs
    return watch(lambda: list(_launch(call, next(rounds)).values()), inputs, mode.interval)


def _continuing(_name: str, config: NodeConfig) -> NodeConfig:
    return config.updated(reprocess=False)


def _launch(call: Call, template: Template) -> dict[tuple[str, str], Outcome]:
    from pipelines.cli.launch import launch
    from transforms.nodes.sessions import session
    from transforms.session_graphs import session_graph, stream_graph

    options, reading, mode = call.options(SessionRun), call.options(ReadOptions), call.options(Live)
    capture = replace(session(template, options.input, options.output), live=mode.on)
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
