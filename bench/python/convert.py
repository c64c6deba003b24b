"""convert.py PEER SOURCE FORMAT [FOLDER]: a peer reads Parquet, CSV or JSON Lines in its fastest ordinary way.

It writes the rows as `arrow`, `csv`, `jsonl` or zstd `parquet`, to stdout or to a new file in FOLDER. SOURCE is a file, or
a folder of Parquet. Each peer imports only what it needs. All keep JSON's strings as text, as trawl does.
"""

import os
import sys
from typing import Any

peer, source, output, *folder = sys.argv[1:]
kind = "parquet" if os.path.isdir(source) else source.rpartition(".")[2]
files = f"{source}/*.parquet" if os.path.isdir(source) else source
target = f"{folder[0]}/rows.{output}" if folder else "/dev/stdout"


def write_stream(batches: Any) -> None:
    import pyarrow as pa

    with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def by_polars() -> None:
    import polars as pl

    if kind == "csv":
        rows = pl.scan_csv(files, try_parse_dates=True)
    else:
        rows = pl.scan_ndjson(files) if kind == "jsonl" else pl.scan_parquet(files)
    sinks = {"arrow": rows.sink_ipc, "csv": rows.sink_csv, "jsonl": rows.sink_ndjson, "parquet": rows.sink_parquet}
    sinks[output](target if folder else sys.stdout.buffer, maintain_order=False)


def by_duckdb() -> None:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    rows = f"FROM '{files}'"
    if kind == "jsonl":
        rows = f"FROM read_ndjson('{files}', dateformat = 'none', timestampformat = 'none')"
    if output == "arrow":
        write_stream(connection.sql(rows).to_arrow_reader())
    else:
        options = {"csv": "csv", "jsonl": "json", "parquet": "parquet, COMPRESSION zstd"}[output]
        connection.execute(f"COPY ({rows}) TO '{target}' (FORMAT {options})")


def by_pyarrow() -> None:
    import pyarrow as pa

    if kind == "jsonl":
        from pyarrow import json

        with open(source, "rb") as file:
            first = json.read_json(pa.BufferReader(file.read(1 << 16).rpartition(b"\n")[0])).schema
        schema = pa.schema([(one.name, pa.string() if pa.types.is_timestamp(one.type) else one.type) for one in first])
        write_stream(json.read_json(source, parse_options=json.ParseOptions(explicit_schema=schema)).to_reader())
    elif kind == "csv":
        from pyarrow import csv

        write_stream(csv.read_csv(source).to_reader())
    elif peer == "pyarrow-dataset":
        import pyarrow.dataset as ds

        write_stream(ds.dataset(source).scanner().to_reader())
    else:
        import pyarrow.parquet as pq

        file = pq.ParquetFile(source)
        write_stream(pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches()))


{"polars": by_polars, "duckdb": by_duckdb}.get(peer, by_pyarrow)()
