import { loadPackageDefinition } from "@grpc/grpc-js";
import { loadSync, type PackageDefinition } from "@grpc/proto-loader";
import type { ProtoGrpcType as FlightProto } from "../../proto/generated/flight.ts";
import type { ProtoGrpcType as ScanProto } from "../../proto/generated/scan.ts";
import { packageFile } from "../runtime/package-file.ts";
import { gatherLargeMessagesInPlace } from "./large-messages.ts";

const FILES = ["proto/trawl/v1/scan.proto", "proto/arrow/flight.proto"];

/** With the same options as `npm run generate` gives the types. Their 64-bit fields are counts, never users' values. */
export function loadProtos(files: readonly string[]): PackageDefinition {
  return loadSync(files.map(packageFile), { longs: Number, enums: String, defaults: true, oneofs: true });
}

const definitions = loadProtos(FILES);

gatherLargeMessagesInPlace();

const packages = loadPackageDefinition(definitions) as unknown as ScanProto & FlightProto;

export const trawlProto = packages.trawl.v1;
export const flightProto = packages.arrow.flight.protocol;
