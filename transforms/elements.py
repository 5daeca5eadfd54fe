"""What flows between our transforms, and how a transform learns where its input came from.

PacketBatch, Records and FoldState are the elements that a pipeline sees. Each PCollection of them
has a type hint of its own, a subclass, which Filter, Flatten, WindowInto and Reshuffle pass on. The
hint does two jobs. Its coder holds the protobuf schema or the node, so that no encoded element has
to. And it leads to the collection's Lineage, which has the reports of the steps so far.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa

from transforms.config.reading import SchemaSpec
from transforms.errors import ConfigError
from transforms.nodes.base import CaptureNode
from transforms.packets.batch import PacketBatch
from transforms.steps.reports import NodeReport, Output, Reader
from transforms.steps.results import FoldState, Records

__all__ = ["FoldState", "PacketBatch", "Records"]

RESULTS = (Records, FoldState)
_MAKERS = {PacketBatch: "ReadBundles", Records: "HydrateProtobuf", FoldState: "FoldEntities"}


@dataclass(frozen=True)
class Lineage:
    """Where a PCollection of our elements came from."""

    element: type
    schema: SchemaSpec
    outputs: frozenset[str]
    """Those that the reader was told of."""
    read: tuple[Any, ...]
    """A PCollection of ReadReports for each reader."""
    own: tuple[Any, ...] = ()
    """The node's PCollections of NodeReports."""
    node: CaptureNode[Any] | None = None
    output: Output | None = None
    """The one that the node was told of."""
    sources: int = 1
    """How many transforms' outputs were flattened to make it."""

    def with_reports(self, change: Callable[[Any], Any]) -> Lineage:
        return replace(self, read=tuple(map(change, self.read)), own=tuple(map(change, self.own)))

    def node_reports(self) -> list[beam.PCollection]:
        """All that concerns the node, as PCollections of NodeReports. Call it in an `expand`."""
        assert self.node is not None
        return [*self.shares(Reader(self.node.config, self.output)), *self.own]

    def shares(self, reader: Reader) -> list[beam.PCollection]:
        """What the readers reported that concerns one node."""
        return [
            reports | f"Reading{n}" >> beam.Map(reader.share_of).with_output_types(NodeReport)
            for n, reports in enumerate(self.read)
        ]


# By pipeline and type hint. A PCollection refers to its pipeline, so those in here are weak too.
_LINEAGES: weakref.WeakKeyDictionary[Any, dict[Any, Lineage]] = weakref.WeakKeyDictionary()


def with_lineage(elements: beam.PCollection, lineage: Lineage) -> beam.PCollection:
    """Gives a PCollection the type hint from which `lineage_of` finds `lineage`."""
    name, shared = ("node", lineage.node) if lineage.node else ("schema", lineage.schema)
    strip, restore = partial(replace, **{name: None}), partial(replace, **{name: shared})
    elements.element_type = hint = hint_for(lineage.element, strip, restore)
    _LINEAGES.setdefault(elements.pipeline, {})[hint] = lineage.with_reports(weakref.ref)
    return elements


def lineage_of(elements: Any, taker: str, *wanted: type) -> Lineage:
    """The lineage of a PCollection of `wanted` elements, or a ConfigError that names `taker`."""
    hint = getattr(elements, "element_type", None)
    known = _LINEAGES.get(getattr(elements, "pipeline", None) or Lineage, {})
    found = [known.get(each) for each in getattr(hint, "union_types", [hint])]
    if not any(found) and (hint in wanted or hint == beam.typehints.Any):
        found = [lineage for lineage in known.values() if lineage.element in wanted]
        if len(found) > 1:
            raise ConfigError(
                f"{taker} cannot tell which transform's elements these are, since a step has lost "
                "their type. Give that step .with_output_types(its_input.element_type)."
            )
    if not found or not all(lineage and lineage.element in wanted for lineage in found):
        raise _wrong_element(taker, wanted, getattr(hint, "__name__", str(hint)))
    return _flattened([each.with_reports(lambda ref: ref()) for each in found if each], taker)


def _flattened(lineages: Sequence[Lineage], taker: str) -> Lineage:
    first = lineages[0]
    if any(other.schema != first.schema for other in lineages):
        raise ConfigError(f"{taker} was given captures of different schemas. Keep them apart.")
    if any((other.node, other.output) != (first.node, first.output) for other in lineages):
        raise ConfigError(
            f"{taker} was given the results of different nodes, flattened. Give each its own, "
            "or flatten their rows."
        )
    if len(lineages) > 1 and any(other.outputs != first.outputs for other in lineages):
        raise ConfigError(f"{taker} was given captures that were read for different outputs.")
    read, own = (
        tuple({id(each): each for lineage in lineages for each in getattr(lineage, name)}.values())
        for name in ("read", "own")
    )
    return replace(first, read=read, own=own, sources=len(lineages))


def checked(element: Any, taker: str, *wanted: type) -> Any:
    """For a worker, since a step with no type hint can give anything."""
    if not isinstance(element, wanted):
        raise _wrong_element(taker, wanted, type(element).__name__)
    return element


def _wrong_element(taker: str, wanted: Sequence[type], given: str) -> ConfigError:
    makers = " or ".join(_MAKERS[kind] for kind in wanted)
    return ConfigError(f"{taker} takes what {makers} gives, and was given {given}.")


class _Hint(type):
    """The class of the hints. An element is an instance of every hint for its own class."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.__bases__)


def hint_for(
    element: type, strip: Callable[[Any], Any] = copy, restore: Callable[[Any], Any] = copy
) -> type:
    """A new type hint, whose coder leaves out what `strip` does and `restore` puts back."""
    members = {"codec": (strip, restore), "__module__": element.__module__}
    hint = _Hint(element.__name__, (element,), members)
    beam.coders.registry.register_coder(hint, _BatchCoder)
    return hint


class _BatchCoder(beam.coders.Coder):
    """Its bytes are those of Beam's default coder, since Flink flattens without recoding."""

    def __init__(self, strip: Callable[[Any], Any], restore: Callable[[Any], Any]) -> None:
        self._strip, self._restore = strip, restore

    @classmethod
    def from_type_hint(cls, hint: Any, registry: Any) -> _BatchCoder:
        return cls(*hint.codec)

    def encode(self, value: Any) -> bytes:
        return beam.coders.FastPrimitivesCoder().encode(self._strip(value))

    def decode(self, encoded: bytes) -> Any:
        return self._restore(beam.coders.FastPrimitivesCoder().decode(encoded))

    def estimate_size(self, value: Any) -> int:
        """Beam's own would encode our few, large elements only to measure them."""
        tables = [value] if isinstance(value, pa.Table) else getattr(value, "__dict__", {}).values()
        return 1024 + sum(t.get_total_buffer_size() for t in tables if isinstance(t, pa.Table))

    def is_deterministic(self) -> bool:
        return False

    def to_type_hint(self) -> Any:
        return Any
