"""The json-filter node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from transforms.config.nodes import NodeConfig
from transforms.errors import ConfigError
from transforms.nodes.base import DerivedNode

if TYPE_CHECKING:
    from transforms.diagnostics.totals import Diagnostics
    from transforms.store.context import Draft, OutputContext


class FilterConfig(NodeConfig):
    """A json-filter node."""

    node_type = "json-filter"

    expression: str
    """A JMESPath expression over the parent's JSON."""

    def problems(self) -> Iterator[str]:
        from transforms.query.search import check_filter

        yield from super().problems()
        check_filter(self.expression)


class JsonFilter(DerivedNode[FilterConfig]):
    """Apply a JMESPath expression to another node's JSON."""

    model = FilterConfig

    def check_parents(self, parents: Mapping[str, NodeConfig | None]) -> None:
        name, config = next(iter(parents.items()), ("", None))
        if len(parents) != 1 or config is None:
            raise ConfigError("A json-filter needs exactly one parent, a node that writes JSON.")
        if not config.writes_one_json:
            raise ConfigError(
                f"Its parent {name!r} does not write one JSON document. "
                "Give that node outputFormat json, without lineDelimitedJson."
            )

    def derive(
        self, parents: Mapping[str, str], context: OutputContext, diagnostics: Diagnostics
    ) -> Draft:
        from transforms.query.search import search
        from transforms.store import contents
        from transforms.store.context import Draft

        (store,) = parents.values()
        found = search(self.config.expression, contents.stream(store, contents.latest(store)))
        return Draft(".json", {"": [context.scratch.write(found)]})
