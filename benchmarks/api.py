"""A user's pipeline that takes a target's rows as Arrow tables, or else writes them to a file."""

import sys

import apache_beam as beam

from transforms import HydrateProtobuf, ReadBundles, ToTables, WriteArtefact, local_pipeline


def main(source: str, target: str, output: str = "") -> None:
    with local_pipeline() as pipeline:
        records = pipeline | ReadBundles(source) | HydrateProtobuf(target_proto_type=target)
        if output:
            rows = records | WriteArtefact(output) | beam.Map(lambda outcome: outcome.rows)
        else:
            rows = records | ToTables() | beam.Map(len) | beam.CombineGlobally(sum)
        rows | "Say" >> beam.Map(lambda count: print(f"Wrote {count} rows", file=sys.stderr))


if __name__ == "__main__":
    main(*sys.argv[1:])
