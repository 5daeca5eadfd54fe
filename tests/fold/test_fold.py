"""The fold against a sequential one."""

import math
import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support import nodes
from tests.support.captures import bundle, entity, frame, packet
from tests.support.plain_rows import as_json, strict_json
from transforms import EntitiesConfig
from transforms.capture.splits import read_all
from transforms.fold import buckets, kept, runs
from transforms.fold.products import Folding
from transforms.fold_entities import MergeStates
from transforms.packets.sources import natural_key
from transforms.steps.phases import write
from transforms.store.contents import read_current

UNSET = {"altitude": None, "utm_eastings": None, "utm_northings": None}
OBSERVATIONS = st.tuples(
    st.integers(1, 6),  # time
    st.sampled_from("ab"),  # origin
    st.integers(0, 1),  # tick
    st.sampled_from(["2", "10", "10", "x"]),
    st.sampled_from(["", "", "tank", "wreck"]),
    st.sampled_from([None, 0.0, 50.0, 100.0]),
    st.none() | st.tuples(st.sampled_from([1.0, 2.0, math.nan]), st.just(8.0), st.floats(0, 9)),
)
CHUNKS = st.dictionaries(
    st.from_regex(r"[a-c]?[0-9]{1,2}", fullmatch=True),
    st.lists(OBSERVATIONS, min_size=1, max_size=12),
    min_size=1,
    max_size=5,
)


def sequential(chunks):
    tree, seen = {}, [each for name in sorted(chunks, key=natural_key) for each in chunks[name]]
    for time, _, _, id, name, health, place in sorted(seen, key=lambda each: each[:3]):
        empty = dict(name="", components={}, health_history=[], position_history=[])
        node = tree.setdefault(id, dict(id=id, first_seen_ms=time, **empty))
        node.update(last_seen_ms=time, name=name or node["name"])
        if health is not None:
            note(node, "health_data", "health_history", time, {"current_health": health}, 1)
        if place is not None:
            value = dict(zip(("latitude", "longitude", "heading"), place, strict=True)) | UNSET
            note(node, "world_position", "position_history", time, value, 2)
    return as_json({"entities": [tree[id] for id in sorted(tree, key=natural_key)]})


def note(node, component, history, time, value, compared):
    node["components"][component], keys = value, list(value)[:compared]
    repeat = node[history] and all(node[history][-1][key] == value[key] for key in keys)
    if not repeat and all(math.isfinite(value[key]) for key in keys):
        node[history].append({"time_ms": time, **value})


def save(folder, chunks):
    for name, own in chunks.items():
        packets = [packet(frame(entity(*e), tick=tick), t, origin) for t, origin, tick, *e in own]
        bundle(folder / name, packets)
    return folder


def health_at(**times):
    return [(int(t[1:]), "a", 0, "2", "", health, None) for t, health in times.items()]


@settings(max_examples=50)
@given(CHUNKS, st.booleans(), st.integers())
@example({"1": health_at(t1=100.0, t3=100.0), "2": health_at(t2=50.0)}, False, 0)
@example({"1": health_at(t5=0.0, t6=None), "2": health_at(t1=100.0, t2=0.0)}, True, 0)
def test_any_chunks_names_buckets_and_merge_tree(chunks, tiny_buckets, seed):
    chance, combine = random.Random(seed), MergeStates()
    with nodes.folder() as folder, pytest.MonkeyPatch.context() as patch:
        if tiny_buckets:
            patch.setattr(runs, "BLOCK_ROWS", 2)
            patch.setattr(buckets, "MAX_ROWS", 3)
        output = str(folder / "out.json")
        folding = Folding(EntitiesConfig(), output)
        batches = list(read_all([str(save(folder / "in", chunks))], batch_bytes=400))
        chance.shuffle(batches)
        products, staged = zip(*map(folding.stage, batches), strict=True)
        outline, shares = folding.plan(staged)
        parts = []
        for number, own in enumerate(shares):
            pool = [combine.add_input(combine.create_accumulator(), share) for share in own]
            while len(pool) > 1:
                chance.shuffle(pool)
                count = chance.randint(2, 3)
                pool[:count] = [combine.merge_accumulators(pool[:count])]
            parts.append(folding.finish(number, combine.extract_output(pool[0])))
        assert write([*parts, outline, *products], output).error is None
        assert strict_json((folder / "out.json").read_bytes()) == sequential(chunks)


@given(CHUNKS, st.integers(), st.sampled_from([1, 32]))
def test_incremental_runs_in_any_order_of_arrival(chunks, seed, most_added):
    names = random.Random(seed).sample(sorted(chunks), len(chunks))
    with nodes.folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(kept, "MAX_ADDED", most_added)
        for name in names:
            source = save(folder / "in", {name: chunks[name]})
            outcome = nodes.fold(source, folder / "store", incremental_hydration=True)
            assert outcome.tally.counts["files"] == 1
        nodes.fold(source, folder / "full.json")
        assert read_current(str(folder / "store")) == (folder / "full.json").read_bytes()
