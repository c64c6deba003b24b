"""Writes files with INT96 and ORC timestamps into the given folder, as several writers mark them."""

import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import orc, parquet

folder = Path(sys.argv[1])
SPARK = {"org.apache.spark.version": "3.5.1"}
FAR = pa.array([-62_135_596_800_000_000, 253_402_300_799_999_999, -1], pa.timestamp("us"))
NEAR = pa.array([1_700_000_000_123_456], pa.timestamp("us"))
FINE = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))


def write(name: str, times: pa.Array, keys: dict[str, str] | None = None, *, embeds: bool = False) -> None:
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    table = pa.table({"at": times})
    if path.suffix == ".orc":
        orc.write_table(table, path)
        return
    with parquet.ParquetWriter(path, table.schema, use_deprecated_int96_timestamps=True, store_schema=embeds) as writer:
        writer.write_table(table)
        if keys:
            writer.add_key_value_metadata(keys)


write("spark.parquet", FAR, SPARK)
write("arrow.parquet", FAR, embeds=True)
write("unmarked.parquet", FAR)
write("not-really-spark.parquet", FINE, SPARK)
entries = pa.MapArray.from_arrays([0, 3], ["a", "b", "c"], pa.StructArray.from_arrays([FAR], ["until"]))
write("nested.parquet", entries, SPARK)
write("nested.orc", entries)
write("days/a.orc", NEAR)
write("days/b.orc", FAR)
write("mixed/a.orc", FINE)
write("mixed/b.orc", FAR)
