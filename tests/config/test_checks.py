import pytest

from transforms import EntitiesConfig, HydrateConfig, HydrateV2Config
from transforms.config.checks import resolve_config
from transforms.config.files import read_object
from transforms.errors import ConfigError


def hydrate(target, output, **keys):
    return resolve_config(HydrateConfig.parse({"targetProtoType": target, **keys}), output)


@pytest.mark.parametrize(
    ("target", "output", "expected"),
    [
        ("PDU", "a.CSV", {"output_format": "csv"}),
        ("HEAT.OpenDISModule.PDU", "a.jsonl", {"line_delimited_json": True, "target": "PDU"}),
        ("signalpdu", "a.zip", {"output_format": "bin", "group_by_origin": True}),
        ("SignalPDU", "store", {"output_format": "bin", "group_by_origin": False}),
        ("capture.v1.SimulationFrame", "store", {"output_format": "json"}),
        ("DataPacket", "store", {"output_format": "avro"}),
    ],
)
def test_the_ending_sets_the_defaults(target, output, expected):
    config = hydrate(target, output)
    assert {key: getattr(config, key) for key in expected} == expected
    assert resolve_config(config, output) == config


@pytest.mark.parametrize(
    ("target", "output", "keys", "named"),
    [
        ("PDU", "a.csv", {"outputFormat": "json"}, "outputFormat is json"),
        ("PDU", "a.wav", {}, "cannot be written to a.wav"),
        ("PDU", "a.json", {"csvInclude": ["pdu"]}, "csvInclude"),
        ("PDU", "a.csv", {"lineDelimitedJson": True}, "lineDelimitedJson needs"),
        ("PDU", "a.zip", {}, "cannot be written"),
        ("PDU", "a.csv", {"groupByOrigin": True}, "groupByOrigin is only for SignalPDU"),
        ("PDU", "a.csv", {"incrementalHydration": True}, "needs a node store"),
        ("PDU", "store", {"incrementalHydration": True}, "lineDelimitedJson"),
        ("PDU", "a.csv", {"splitByPduType": True, "numShards": 2}, "splitByPduType"),
        ("SimulationFrame", "a.ndjson", {"includeEvents": True}, "includeEvents"),
        ("SimulationFrame", "a.csv", {"excludePduTypes": [26]}, "excludePduTypes"),
        ("GazeComponent", "store", {"lineDelimitedJson": True}, "lineDelimitedJson"),
        ("SignalPDU", "store", {"outputFormat": "csv"}, "only bin"),
        ("SignalPDU", "a.wav", {"groupByRadio": True}, "groupByRadio writes a ZIP"),
        ("SignalPDU", "store", {"journal": True}, "journal is for rows"),
        ("PDU", "a.csv", {"csvIncludes": []}, "Did you mean csvInclude"),
        ("PDU", "a.csv", {"maxRejects": -1}, "maxRejects cannot be -1"),
    ],
)
def test_a_refusal_names_the_key(target, output, keys, named):
    with pytest.raises(ConfigError, match=named):
        hydrate(target, output, **keys)


def test_other_nodes_take_their_own_endings():
    assert resolve_config(EntitiesConfig(), "a.geojson").output_format == "geojson"
    assert resolve_config(HydrateV2Config(), "a.parquet").output_format == "parquet"
    with pytest.raises(ConfigError, match=r"\.json, \.geojson"):
        resolve_config(EntitiesConfig(), "a.csv")


def test_a_journal_is_ndjson_unless_it_says_otherwise():
    assert hydrate("PDU", "store", journal=True).line_delimited_json
    assert not hydrate("PDU", "store", journal=True, outputFormat="csv").line_delimited_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configuration_reads_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "c.json").write_bytes('\r\n{"a":\r\n "é"}\r\n'.encode(encoding))
    assert read_object(str(tmp_path / "c.json")) == {"a": "é"}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"a": 1,}', "line 1"),
        ('{"a": 1, "a": 2}', "twice"),
        ("[]", "one JSON object"),
        ("", "JSON"),
    ],
)
def test_a_bad_configuration_says_why(tmp_path, text, named):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(ConfigError, match=named):
        read_object(str(tmp_path / "c.json"))
