"""events.py PATH WRITER ROWS: seeded rows that compress badly: random doubles, timestamps, strings of many values.

WRITER is `duckdb` or `polars` for zstd Parquet with that program's defaults, `files` for a folder of 24 such files by
pyarrow, or `csv` or `jsonl`.
"""

import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lineitem import WORDS

FILES = 24
YEAR_2024_US = 1_704_067_200_000_000


def events(rows: int) -> pa.Table:
    random = np.random.default_rng(7)

    def pick(choices: list[str]) -> pa.Array:
        return pa.array(choices).take(random.integers(0, len(choices), rows))

    def digits(least: int, most: int) -> pa.Array:
        return pa.array(random.integers(least, most, rows)).cast(pa.string())

    cents = np.column_stack([random.integers(0, 10_000_000, rows), np.zeros(rows, np.int64)])
    return pa.table(
        {
            "id": np.arange(rows),
            "customer": random.integers(0, 1_000_000, rows),
            "quantity": random.integers(1, 100, rows).astype(np.int32),
            "at": pa.array(YEAR_2024_US + np.cumsum(random.integers(0, 5_000_000, rows)), pa.timestamp("us")),
            "score": random.random(rows),
            "weight": pa.array(random.normal(70, 15, rows).round(2), mask=random.random(rows) < 0.05),
            "amount": pa.Array.from_buffers(pa.decimal128(12, 2), rows, [None, pa.py_buffer(cents)]),
            "status": pick(["new", "packed", "shipped", "returned"]),
            "city": pc.binary_join_element_wise("city", digits(0, 5000), " "),
            "note": pc.binary_join_element_wise(pick(WORDS), digits(10**9, 10**10), pick(WORDS), "-"),
        }
    )


path, writer, row_count = sys.argv[1:]
table = events(int(row_count))
if writer == "files":
    import pyarrow.parquet as pq

    os.mkdir(path)
    step = -(-table.num_rows // FILES)
    for n in range(FILES):
        pq.write_table(table.slice(n * step, step), f"{path}/part-{n:02}.parquet", compression="zstd")
elif writer == "duckdb":
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.from_arrow(table).write_parquet(path, compression="zstd")
else:
    import polars as pl

    frame = pl.from_arrow(table)
    if writer == "polars":
        frame.write_parquet(path)
    elif writer == "csv":
        frame.cast({pl.Decimal: pl.Float64}).write_csv(path)
    else:
        frame.cast({pl.Decimal: pl.Float64}).write_ndjson(path)
