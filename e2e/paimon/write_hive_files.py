"""Writes into the given folder the kinds of file that a table keeps when it is migrated from Hive."""

import sys
from datetime import datetime
from pathlib import Path

import pyarrow as pa
from pyarrow import orc, parquet

folder = Path(sys.argv[1])
FAR = [datetime(9999, 12, 31, 23, 59, 59, 999000), datetime(1, 1, 1), None]
NEAR = [datetime(2021, 4, 1, 8, 0, 0, 123000), datetime(1969, 7, 20, 20, 17, 40), None]


def write(name: str, columns: dict[str, pa.Array]) -> None:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.startswith("orc"):
        orc.write_table(pa.table(columns), path)
    else:
        parquet.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False)


def columns(names: str, first_id: int, times: list[datetime | None], text: pa.DataType) -> dict[str, pa.Array]:
    """The table's columns under these names, and none after the last name. The last two name a struct's fields."""
    *top, street, since = names.split()
    homes = [{street: "Storgata", since: times[0]}, None, {street: None, since: times[1]}]
    values = [
        pa.array(range(first_id, first_id + 3), pa.int32()),
        pa.array(["Tromsø", None, "Bergen"], text),
        pa.array(times, pa.timestamp("us")),
        pa.array(homes, pa.struct([(street, text), (since, pa.timestamp("us"))])),
        pa.array(["A", "B", None]),
    ]
    return dict(zip(top, values))


PLAIN = "id city until home grade street since"
write("parquet/000000_0", columns(PLAIN, 1, FAR, pa.string()))
write("parquet/000001_0", columns("id city until home street since", 4, NEAR, pa.binary()))
write("parquet/000002_0", columns("ID City UNTIL Home Grade Street SINCE", 7, FAR, pa.string()))
write("orc/000000_0", columns(PLAIN, 1, NEAR, pa.string()))
write("orc-positional/000000_0", columns("_col0 _col1 _col2 _col3 _col4 street since", 4, [FAR[0], *NEAR[1:]], pa.string()))
write("orc/000001_0", columns("id city until home street since", 4, [FAR[0], *NEAR[1:]], pa.string()))
write("orc/000002_0", columns("ID City UNTIL Home Grade Street SINCE", 7, NEAR, pa.string()))
