"""write_indexed.py FOLDER [spark]: files with page indexes and Bloom filters, and as FILE.arrow what pyarrow reads of each.

Values drift with the row number and scatter around it, so that statistics, Bloom filters and dictionaries each have
something to rule out. With "spark", Spark writes the files.
"""

import os
import random
import sys
from collections.abc import Callable
from decimal import Context, Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

ROWS = 17_000
GROUP_ROWS = 8500
folder = Path(sys.argv[1])
rng = random.Random(19)


def column(make: Callable[[int], object], kind: pa.DataType) -> pa.Array:
    """A stretch with scattered nulls, a stretch of nothing else, and stretches with none."""
    start = rng.randrange(ROWS - 4000)

    def value(row: int) -> object:
        is_null = start <= row < start + 1500 or (start + 1500 <= row < start + 4000 and rng.random() < 0.2)
        return None if is_null else make(2 * (row // 8 + rng.randrange(40) - ROWS // 16))

    return pa.array([value(row) for row in range(ROWS)], kind)


def real(n: int) -> float:
    """Each zero has a row group to itself."""
    if rng.random() < 0.001:
        return rng.choice([float("nan"), float("inf"), -0.0 if n < 0 else 0.0])
    return n / 3 or 0.5


def decimal(precision: int, scale: int) -> pa.Array:
    step = 10 ** (precision - 5) + 1
    return column(lambda n: Decimal(n * step).scaleb(-scale, Context(99)), pa.decimal128(precision, scale))


def text(n: int) -> str:
    return f"{n + 5000}{'é漢😀z'[n % 4 :] * (abs(n) % 23)}" if n % 50 else ""


table = pa.table({
    "id": pa.array(range(ROWS)),
    "flag": column(lambda n: n > 1000, pa.bool_()),
    "int8": column(lambda n: n // 18, pa.int8()),
    "int16": column(lambda n: n * 13, pa.int16()),
    "int32": column(lambda n: n * 900_001, pa.int32()),
    "int64": column(lambda n: n * (2**51 + 1), pa.int64()),
    "float32": column(real, pa.float32()),
    "float64": column(real, pa.float64()),
    "decimal9": decimal(9, 2),
    "decimal18": decimal(18, 0),
    "decimal30": decimal(30, 6),
    "date": column(lambda n: n * 9, pa.date32()),
    "instant": column(lambda n: 1_600_000_000_000_000 + n * 1_000_003, pa.timestamp("us", "UTC")),
    "text": column(text, pa.string()),
    "bytes": column(lambda n: (n % 65536).to_bytes(2, "big") * (abs(n) % 7), pa.binary()),
    "point": column(lambda n: {"x": n if n % 7 else None, "label": text(n)}, pa.struct([("x", pa.int32()), ("label", pa.string())])),
    "items": column(lambda n: [None if i == 2 else n + i for i in range(abs(n) % 5)], pa.list_(pa.int64())),
})
parquet_only = {
    "uint8": column(lambda n: n // 18 + 128, pa.uint8()),
    "uint32": column(lambda n: 2**31 + n * 900_001, pa.uint32()),
    "uint64": column(lambda n: 2**63 + n * 3, pa.uint64()),
    "time": column(lambda n: (n + 5000) * 1_000_003, pa.time64("us")),
    "seconds": column(lambda n: n * 7, pa.timestamp("s")),
    "nanos": column(lambda n: n * 1_000_000_007, pa.timestamp("ns")),
    "fixed": column(lambda n: (n + 32768).to_bytes(3, "big"), pa.binary(3)),
}


def write_with_libraries() -> None:
    import duckdb
    import polars as pl

    wide = pa.table({**dict(zip(table.column_names, table.columns)), **parquet_only})
    filtered = [name for name in wide.column_names if name not in ("flag", "point", "items")]
    blooms = {name: {"ndv": 3000, "fpp": 0.001} for name in [*filtered, "point.x"]}
    pages = {"row_group_size": GROUP_ROWS, "max_rows_per_page": 700, "write_page_index": True, "bloom_filter_options": blooms}
    pq.write_table(wide, folder / "pyarrow.parquet", dictionary_pagesize_limit=8000, write_batch_size=100, **pages)
    pq.write_table(wide, folder / "pyarrow-plain.parquet", use_dictionary=False, data_page_version="2.0", store_decimal_as_integer=True, **pages)
    pl.DataFrame(wide).write_parquet(folder / "polars.parquet", row_group_size=GROUP_ROWS, data_page_size=4000)
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.register("wide", wide)
    connection.sql(f"COPY (SELECT *, md5(text)::UUID AS uuid FROM wide) TO '{folder}/duckdb.parquet' (ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 5000)")
    orc.write_table(table, folder / "pyarrow.orc", row_index_stride=1000, bloom_filter_columns=list(range(1, 19)), bloom_filter_fpp=0.001)


def write_with_spark() -> None:
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"}
    pq.write_table(table, folder / "input")
    settings = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    frame = spark.read.parquet(str(folder / "input")).coalesce(1)
    pages = {"parquet.bloom.filter.enabled": "true", "parquet.page.row.count.limit": "700", "parquet.block.row.count.limit": f"{GROUP_ROWS}"}
    stripes = {"orc.bloom.filter.columns": ",".join(table.column_names), "orc.row.index.stride": "1000", "orc.bloom.filter.fpp": "0.001"}
    for name, options in {
        "spark.parquet": pages,
        "spark-v2.parquet": {**pages, "parquet.writer.version": "v2", "parquet.enable.dictionary": "false"},
        "spark.orc": stripes,
    }.items():
        spark.conf.set("spark.sql.parquet.outputTimestampType", "INT96" if name == "spark.parquet" else "TIMESTAMP_MICROS")
        frame.write.options(**options).format(name.split(".")[1]).mode("overwrite").save(str(folder / "output"))
        next((folder / "output").glob("part-*")).rename(folder / name)
    spark.stop()


write_with_spark() if sys.argv[2:] == ["spark"] else write_with_libraries()
for path in [*folder.glob("*.parquet"), *folder.glob("*.orc")]:
    rows = pq.read_table(path) if path.suffix == ".parquet" else orc.read_table(path)
    with pa.ipc.new_stream(f"{path}.arrow", rows.schema) as writer:
        writer.write_table(rows)
