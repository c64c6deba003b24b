"""read_back.py FOLDER LIKE COMMAND...: runs a command that fills FOLDER with files, and streams their rows to stdout.

Text is read with the types of LIKE, which is Parquet.
"""

import glob
import os
import shutil
import subprocess
import sys

import duckdb
import pyarrow as pa

folder, like, *command = sys.argv[1:]
shutil.rmtree(folder, ignore_errors=True)
os.makedirs(folder)
subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
files = glob.glob(f"{folder}/*.*")
connection = duckdb.connect(config={"autoinstall_known_extensions": False})
if files[0].endswith(".parquet"):
    rows = connection.read_parquet(files)
else:
    model = connection.read_parquet(like)
    columns = {name: str(kind) for name, kind in zip(model.columns, model.types, strict=True)}
    is_csv = files[0].endswith(".csv")
    rows = connection.read_csv(files, columns=columns, header=True) if is_csv else connection.read_json(files, columns=columns)
batches = rows.to_arrow_reader()
with pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as writer:
    for batch in batches:
        writer.write_batch(batch)
