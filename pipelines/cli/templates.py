"""What the commands that run a session template share."""

from __future__ import annotations

from pipelines.cli.command import Call
from pipelines.cli.terminal import say
from transforms.config.commands import TemplateRun
from transforms.config.outputs import is_store
from transforms.config.template import Template, read_template
from transforms.core.errors import ConfigError


def load(run: TemplateRun) -> Template:
    from transforms.store.publish import check_name

    changes = {name: True for name in ("reprocess", "discard_missing") if getattr(run, name)}
    template = read_template(run.template, run.skip_unknown_nodes, **changes)
    if not is_store(run.output):
        raise ConfigError(f"--output {run.output} names a file. Name a folder for the node stores.")
    check_name(run.output, endings=())
    if template.skipped:
        say(f"Passing over unknown nodes and their descendants: {', '.join(template.skipped)}.")
    return template


def check_output(call: Call, run: TemplateRun, template: Template) -> None:
    from pipelines.cli.beam_flags import runner_of
    from transforms.store.publish import check_writable

    if not runner_of(call.beam_flags):
        check_writable(run.output, template.nodes[0].config)
