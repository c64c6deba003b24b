"""write_paimon.py WAREHOUSE KIND ROWS: has pypaimon write the table bench.lineitem, which stores ROWS rows."""

import sys

import numpy as np
import pyarrow as pa
from lineitem import CHUNK_ROWS, chunk
from pypaimon import CatalogFactory, Schema

COLUMNS = "l_orderkey l_partkey l_linenumber l_extendedprice l_returnflag l_shipdate l_shipmode l_comment".split()
RUNS = 5
MANY_RUNS = 300
OPTIONS = {
    "merge": {"bucket": "1"},
    "many-runs": {"bucket": "1", "write-only": "true"},
    "append": {},
    "shuffled": {},
    "vectors": {"row-tracking.enabled": "true", "data-evolution.enabled": "true", "deletion-vectors.enabled": "true"},
}

warehouse, kind, rows = sys.argv[1], sys.argv[2], int(sys.argv[3])
random = np.random.default_rng(0)
schema = chunk(0, 1, 0).select(COLUMNS).schema
has_key = "bucket" in OPTIONS[kind]
runs, rows_in_commit = (MANY_RUNS, rows // MANY_RUNS) if kind == "many-runs" else (RUNS, CHUNK_ROWS)
if has_key:
    schema = schema.set(0, schema.field(0).with_nullable(False))

catalog = CatalogFactory.create({"warehouse": warehouse})
catalog.create_database("bench", False)
primary_keys = ["l_orderkey"] if has_key else []
definition = Schema.from_pyarrow_schema(schema, primary_keys=primary_keys, options=OPTIONS[kind])
catalog.create_table("bench.lineitem", definition, False)
# The Python writer takes half a minute for each million keyed rows.
table = catalog.get_table("bench.lineitem").copy({"write.native.enabled": "true"})

for first_row in range(0, rows, rows_in_commit):
    data = chunk(first_row, rows_in_commit, 0).select(COLUMNS)
    if has_key:
        # Several commits in a row draw from the same keys, each key twice on average, so the runs interleave at every row.
        span = rows_in_commit * runs // 2
        keys = np.sort(random.choice(span, rows_in_commit, replace=False)) + first_row // (runs * rows_in_commit) * span
        data = data.set_column(0, "l_orderkey", pa.array(keys))
    if kind == "shuffled":
        # An odd factor scatters the row numbers over 40 bits, and gives no two the same key.
        keys = np.arange(first_row, first_row + rows_in_commit, dtype=np.uint64) * np.uint64(679_535_556_937) % np.uint64(2**40)
        data = data.set_column(0, "l_orderkey", pa.array(keys.astype(np.int64)))
    builder = table.new_batch_write_builder()
    write = builder.new_write()
    write.write_arrow(data.cast(schema))
    builder.new_commit().commit(write.prepare_commit())
    write.close()

if kind == "vectors":
    builder = table.new_batch_write_builder()
    deleted = random.choice(rows, rows // 10, replace=False).tolist()
    builder.new_commit().commit(builder.new_update().delete_by_row_id(deleted))
