"""load_keyed.py SOURCE WAREHOUSE KEY BUCKETS: has pypaimon's native writer copy a table's Parquet files into bench.keyed."""

import glob
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pypaimon import CatalogFactory, Schema

source, warehouse, key, buckets = sys.argv[1:]
files = sorted(glob.glob(f"{source}/bucket-0/*.parquet"))
schema = pa.schema([pa.field(field.name, field.type, field.name != key) for field in pq.read_schema(files[0])])

catalog = CatalogFactory.create({"warehouse": warehouse})
catalog.create_database("bench", False)
options = {"bucket": buckets, "write-only": "true"}
catalog.create_table("bench.keyed", Schema.from_pyarrow_schema(schema, primary_keys=[key], options=options), False)
builder = catalog.get_table("bench.keyed").copy({"write.native.enabled": "true"}).new_batch_write_builder()
write = builder.new_write()
for file in files:
    write.write_arrow(pq.read_table(file, partitioning=None).cast(schema))
builder.new_commit().commit(write.prepare_commit())
write.close()
