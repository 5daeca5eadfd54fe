"""Descriptor sets loaded into pools, and questions about their messages and fields."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from protos import capture_pb2, payloads_pb2, simulation_pb2
from transforms.errors import ConfigError

ANY = "google.protobuf.Any"
TIMESTAMP = "google.protobuf.Timestamp"
DURATION = "google.protobuf.Duration"

_OUR_FILES = (capture_pb2.DESCRIPTOR, payloads_pb2.DESCRIPTOR, simulation_pb2.DESCRIPTOR)
_STANDARD = ("any", "descriptor", "duration", "empty", "field_mask", "struct", "timestamp")
_STANDARD_FILES = {f"google/protobuf/{name}.proto" for name in (*_STANDARD, "wrappers")}
_REMEDY = "Make it with: protoc --include_imports --descriptor_set_out=FILE YOUR.proto"

OURS: dict[str, Descriptor] = {
    name: message for file in _OUR_FILES for name, message in file.message_types_by_name.items()
}
"""The messages of capture.v1, by short name."""


def trimmed(descriptor_set: bytes, what: str) -> bytes:
    """A usable set without its comments and repeated files, since every batch carries it."""
    try:
        files = _files(descriptor_set)
        for file in files.values():
            file.ClearField("source_code_info")
        smaller = descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString()
        load(smaller)
    except ConfigError as error:
        raise ConfigError(str(error).replace("descriptorSet", what, 1)) from None
    return smaller


def load(descriptor_set: bytes) -> dict[str, Descriptor]:
    """Every message of a serialised FileDescriptorSet, by full name."""
    files = _files(descriptor_set)
    pool = descriptor_pool.DescriptorPool()
    added: dict[str, Any] = {}
    for name in files:
        _add(pool, name, files, added, ())
    return by_full_name(added.values())


def _files(descriptor_set: bytes) -> dict[str, FileDescriptorProto]:
    try:
        found = list(descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file)
    except DecodeError:
        found = []
    named = all(isinstance(file.name, str) and file.name for file in found)
    if not named or not any(file.message_type for file in found):
        raise ConfigError(f"descriptorSet is not a compiled descriptor set. {_REMEDY}")
    return {file.name: file for file in found}


def _add(
    pool: Any,
    name: str,
    files: dict[str, FileDescriptorProto],
    added: dict[str, Any],
    importers: tuple[str, ...],
) -> None:
    """Adds a file after its imports, since sets that were joined by hand are in any order."""
    if name in added or name in importers:
        return
    file = files.get(name) or _standard_file(name, importers[-1])
    for dependency in file.dependency:
        _add(pool, dependency, files, added, (*importers, name))
    try:
        added[name] = pool.AddSerializedFile(file.SerializeToString())
    except TypeError as error:
        raise ConfigError(f"descriptorSet has a faulty {name}: {error}. {_REMEDY}") from None


def _standard_file(name: str, importer: str) -> FileDescriptorProto:
    if name not in _STANDARD_FILES:
        raise ConfigError(f"descriptorSet lacks {name}, which {importer} imports. {_REMEDY}")
    module = importlib.import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
    return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def by_full_name(files: Iterable[Any] = _OUR_FILES) -> dict[str, Descriptor]:
    """The messages of some files, nested ones included."""
    tops = (message for file in files for message in file.message_types_by_name.values())
    return {message.full_name: message for message in _with_nested(tops)}


def _with_nested(messages: Iterable[Descriptor]) -> Iterator[Descriptor]:
    for message in messages:
        if not message.GetOptions().map_entry:
            yield message
            yield from _with_nested(message.nested_types)


def is_standard(message: Descriptor) -> bool:
    return message.full_name.startswith("google.protobuf.")


def is_wrapper(message: Descriptor) -> bool:
    """Whether it is DoubleValue or the like, which stands for an optional scalar."""
    return message.file.name == "google/protobuf/wrappers.proto"


def is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def holds(field: FieldDescriptor, full_name: str) -> bool:
    return field.message_type is not None and field.message_type.full_name == full_name


def in_oneof(field: FieldDescriptor) -> bool:
    """Whether it is in a declared oneof, and not the one that protoc makes for `optional`."""
    oneof = field.containing_oneof
    return oneof is not None and not (len(oneof.fields) == 1 and oneof.name.startswith("_"))


def short_name(full_name: str) -> str:
    return full_name.rpartition(".")[2]
