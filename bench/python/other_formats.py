"""other_formats.py PEER PATH [CSV]: with CSV, writes its rows to PATH. Without, the peer streams PATH as Arrow.

PATH ends in `.arrow`, `.lz4.arrow`, `.json` for one array, `.csv.bz2` or `.csv.xz`.
"""

import bz2
import lzma
import sys
from pathlib import Path
from typing import Any

peer, path, *source = sys.argv[1:]
ending = path.rpartition(".")[2]


def write(csv: str) -> None:
    import polars as pl

    if ending in ("bz2", "xz"):
        compress = bz2.compress if ending == "bz2" else lzma.compress
        Path(path).write_bytes(compress(Path(csv).read_bytes()))
    elif ending == "json":
        pl.read_csv(csv).write_json(path)
    else:
        pl.read_csv(csv).write_ipc(path, compression="lz4" if ".lz4." in path else "uncompressed")


def batches() -> Any:
    if peer == "duckdb":
        import duckdb

        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        query = f"FROM read_json('{path}', dateformat = 'none', timestampformat = 'none')"
        return connection.sql(query).to_arrow_reader()
    import pyarrow as pa
    from pyarrow import csv

    if ending == "arrow":
        return pa.ipc.open_file(pa.memory_map(path)).read_all().to_reader()
    return csv.read_csv(lzma.open(path) if ending == "xz" else path).to_reader()


if source:
    write(source[0])
else:
    import pyarrow

    reader = batches()
    with pyarrow.ipc.new_stream(sys.stdout.buffer, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
