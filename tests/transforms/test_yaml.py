"""The provider file and the example in templates/yaml."""

import json

import apache_beam as beam
import pyarrow.parquet as pq
import pytest
import yaml
from apache_beam.yaml import main

import transforms
from tests.support import nodes
from tests.support.outside import ROOT

FOLDER = ROOT / "templates" / "yaml"


def test_every_transform_is_provided():
    (provider,) = yaml.safe_load((FOLDER / "providers.yaml").read_text())
    classes = {name: getattr(transforms, name) for name in transforms.__all__}
    names = [
        n for n, c in classes.items() if isinstance(c, type) and issubclass(c, beam.PTransform)
    ]
    assert provider["transforms"] == {name: f"transforms.{name}" for name in names}


@pytest.mark.slow
def test_the_example(sample, tmp_path):
    variables = json.dumps({"input": str(sample), "output": str(tmp_path)})
    flags = f"--yaml_pipeline_file={FOLDER / 'shots.yaml'}", f"--jinja_variables={variables}"
    main.run(["--runner=FnApiRunner", *flags])
    expected = [
        (row["packet_timestamp_unix_ms"], row["derived"]["entityId"], row["pdu"]["range"])
        for row in nodes.rows(sample, include_pdu_types=["Fire"])
    ]
    shots = pq.read_table(list(map(str, tmp_path.glob("shots*.parquet")))).to_pylist()
    assert sorted(tuple(shot.values()) for shot in shots) == sorted(expected) != []
    assert json.loads((tmp_path / "entities.json").read_text()) == nodes.tree(sample)
