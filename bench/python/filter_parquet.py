"""filter_parquet.py PEER PATH COLUMNS COLUMN OPERATOR VALUE: the rows that pass a comparison, as Arrow on stdout.

COLUMNS may be `*`. OPERATOR is `=` or `<=`, and VALUE is a number or else a string. Each peer imports only what it needs.
"""

import operator
import sys
from typing import Any

peer, path, names, column, sign, text = sys.argv[1:]
columns = None if names == "*" else names.split(",")
compare = {"=": operator.eq, "<=": operator.le}[sign]
value = int(text) if text.isdigit() else float(text) if text.replace(".", "").isdigit() else text


def write_stream(batches: Any) -> None:
    import pyarrow as pa

    with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


if peer == "polars":
    import polars as pl

    rows = pl.scan_parquet(path).filter(compare(pl.col(column), value))
    rows.select(columns or pl.all()).sink_ipc(sys.stdout.buffer, maintain_order=False)
elif peer == "duckdb":
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    write_stream(connection.sql(f"SELECT {names} FROM '{path}' WHERE {column} {sign} {value!r}").to_arrow_reader())
else:
    import pyarrow.dataset as ds

    write_stream(ds.dataset(path).scanner(columns=columns, filter=compare(ds.field(column), value)).to_reader())
