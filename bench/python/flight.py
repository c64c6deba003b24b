"""flight.py serve PORT: a pyarrow Flight server of the Parquet files that a request names as its source.
flight.py read ADDRESS REQUEST: what any Flight server gives for a request, as an Arrow stream on stdout.
The seconds from sending the request to writing its last batch go to stderr.
"""

import json
import sys
import time

import pyarrow as pa
import pyarrow.flight as flight

action, place, *rest = sys.argv[1:]
if action == "serve":
    import pyarrow.dataset as ds

    class Server(flight.FlightServerBase):
        def get_flight_info(self, context, descriptor):
            source = json.loads(descriptor.command)["source"]
            return flight.FlightInfo(ds.dataset(source).schema, descriptor, [flight.FlightEndpoint(source, [])])

        def do_get(self, context, ticket):
            return flight.RecordBatchStream(ds.dataset(ticket.ticket.decode()).scanner().to_reader())

    Server(f"grpc://127.0.0.1:{place}").serve()
else:
    client = flight.connect(f"grpc://{place}")
    start = time.perf_counter()
    info = client.get_flight_info(flight.FlightDescriptor.for_command(rest[0]))
    (endpoint,) = info.endpoints
    server = flight.connect(endpoint.locations[0]) if endpoint.locations else client
    with pa.ipc.new_stream(sys.stdout.buffer, info.schema) as writer:
        for chunk in server.do_get(endpoint.ticket):
            writer.write_batch(chunk.data)
    print(time.perf_counter() - start, file=sys.stderr)
