# Who fired at whom, as a Parquet file that Beam writes, and the entity tree, from one reading.
# Name FnApiRunner on a laptop: Beam's default runner tries to download Prism.
#
#   python -m apache_beam.yaml.main --runner=FnApiRunner --yaml_pipeline_file=templates/yaml/shots.yaml \
#       --jinja_variables='{"input": "out/sample", "output": "out/yaml"}'
providers:
  - include: providers.yaml

pipeline:
  transforms:
    - type: ReadBundles
      config:
        inputs: {{ input | tojson }}

    - type: chain
      name: Shots
      input: ReadBundles
      transforms:
        - type: HydrateProtobuf
          config:
            targetProtoType: PDU
            includePduTypes: [Fire]
        - type: ToRows
        - type: MapToFields
          config:
            language: python
            fields:
              time_ms: packet_timestamp_unix_ms
              shooter: {expression: derived.entityId, output_type: string}
              range_m: {expression: pdu.range, output_type: number}
        - type: WriteToParquet
          config:
            path: {{ (output ~ "/shots") | tojson }}
            file_name_suffix: .parquet

    - type: chain
      name: Tree
      input: ReadBundles
      transforms:
        - type: FoldEntities
        - type: WriteArtefact
          config:
            output: {{ (output ~ "/entities.json") | tojson }}
