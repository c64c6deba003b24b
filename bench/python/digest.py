"""Prints the row count and an order-free hash of the Arrow stream that a command writes.

Values count; how they are laid out (integer width, decimal precision, time unit, dictionaries, large offsets) does not.
"""

import subprocess
import sys

import polars as pl
import pyarrow as pa


def widest(kind: pl.DataType) -> pl.DataType:
    if kind.is_integer() and kind != pl.UInt64:
        return pl.Int64
    if isinstance(kind, pl.Decimal):
        return pl.Decimal(38, kind.scale)
    if isinstance(kind, pl.Datetime):
        return pl.Datetime("ns")
    if isinstance(kind, (pl.Categorical, pl.Enum)):
        return pl.String
    if isinstance(kind, pl.List):
        return pl.List(widest(kind.inner))
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: widest(field.dtype) for field in kind.fields})
    return kind


child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
# Polars streams only Arrow's file format, which is a stream between a mark and a footer.
if child.stdout.peek(8).startswith(b"ARROW1"):
    reader = pa.ipc.open_file(child.stdout.read()).read_all().to_reader()
else:
    reader = pa.ipc.open_stream(child.stdout)
rows = total = 0
for batch in reader:
    frame = pl.from_arrow(batch)
    frame = frame.cast({name: widest(kind) for name, kind in frame.schema.items()})
    rows += batch.num_rows
    total += int(frame.hash_rows().to_numpy().sum(dtype="uint64"))
print(f"{rows} rows of {','.join(reader.schema.names)}, hash {total % 2**64:016x}")
sys.exit(child.wait())
