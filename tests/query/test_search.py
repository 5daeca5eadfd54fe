"""A search that holds only part of a document, against jmespath over all of it."""

import json
from unittest import mock

import jmespath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transforms.errors import LimitError, SimhydrateError
from transforms.query import json_stream, values
from transforms.query.search import search as search_chunks

SCALARS = st.sampled_from([None, True, False, 0, 12, -1.5e-7, "", 'é"\\', "a"])
KEYS = st.sampled_from("abc")


def nested(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, min_size=1) | st.just({})


DOCUMENTS = st.fixed_dictionaries(
    dict.fromkeys("abc", nested(nested(SCALARS | nested(SCALARS | nested(SCALARS)))))
)
FORMS = """X.a | X.* | X[0] | X[-1] | X[1:] | X[] | X[*].b | X[].[Y] | X.*.[Y] | X[?Y] | [X,Y]
    | {a:X,b:Y} | (X||Y) | (X&&Y) | (!X) | (X==Y) | (X|Y) | length(X) | keys(X) | values(X)
    | type(X) | not_null(X,Y) | merge(X,Y) | to_array(X) | to_string(X) | reverse(X) | map(&Y,X)
    | sort_by(X,&type(Y)) | max_by(X,&length(Y)) | contains(X,Y) | sum(X)"""
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "c", "@", "a[0]", "*"]),
    lambda inner: st.builds(
        lambda form, x, y: form.strip().replace("X", x).replace("Y", y),
        st.sampled_from(FORMS.split(" | ")),
        inner,
        inner,
    ),
    max_leaves=6,
)


def search(expression, text):
    return b"".join(search_chunks(expression, [text.encode()]))


@settings(max_examples=150)
@given(st.lists(EXPRESSIONS, min_size=4, max_size=4), DOCUMENTS, st.sampled_from([1, 7, 40, 9999]))
def test_the_result_is_that_of_the_whole_document(expressions, document, window):
    text = json.dumps(document, ensure_ascii=False, indent=window % 2 or None)
    with (
        mock.patch.object(json_stream, "WINDOW", window),
        mock.patch.object(values, "_PART_BYTES", 10 * window),
    ):
        for expression in expressions:
            try:
                result = jmespath.search(expression, document)
            except (ValueError, TypeError):
                with pytest.raises((SimhydrateError, jmespath.exceptions.ParseError)):
                    search(expression, text)
                continue
            expected = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
            assert search(expression, text).decode() == expected + "\n", expression


@pytest.mark.parametrize("window", [2, 9999])
@pytest.mark.parametrize(
    "text", ["", '{"a":1}\n{"a":2}', '{"b":[1,2', '{"b":[1,]}', "{1:2}", "a,b"]
)
def test_text_that_is_not_one_value_is_refused(text, window, monkeypatch):
    monkeypatch.setattr(json_stream, "WINDOW", window)
    with pytest.raises(SimhydrateError, match="not one JSON value"):
        search("a", text)


def test_only_what_is_looked_at_counts_towards_the_limit(monkeypatch):
    entities = [{"id": n, "points": [{"x": 0.5}] * (100 + n)} for n in range(20)]
    text = json.dumps({"entities": entities})
    monkeypatch.setattr(values, "MAX_HELD_BYTES", 50_000)
    assert json.loads(search("reverse(sort_by(entities, &id))", text)) == entities[::-1]
    assert search("max_by(entities, &length(points)).id", text) == b"19\n"
    monkeypatch.setattr(json_stream, "WINDOW", 100)
    monkeypatch.setattr(values, "_PART_BYTES", 1)
    sums = json.loads(search("entities[?id > `17`].sum(points[].x)", text))
    assert sums == [59, 59.5]
    with pytest.raises(LimitError, match=r"limit is .* Name fewer fields"):
        search("sum(entities[].points[].x)", text)
