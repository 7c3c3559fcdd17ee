import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Server, ServerCredentials, status } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { onTestFinished } from "vitest";

export const PROTO = `syntax = "proto3";
package bank.v1;
import "google/protobuf/timestamp.proto";
import "money.proto";
service Bank {
  // Repeats a note.
  rpc Echo(Note) returns (Note);
  rpc Watch(Note) returns (stream Note);
}
message Note {
  string text = 1;
  int64 account_id = 2;
  repeated money.Amount amounts = 3;
  map<string, int32> counts = 4;
  google.protobuf.Timestamp at = 5;
  Note reply_to = 6;
  oneof channel { string mail = 7; bytes token = 8; }
}`;
const MONEY = `syntax = "proto3";
package money;
enum Currency { EUR = 0; JPY = 1; }
message Amount { uint64 units = 1; Currency currency = 2; }`;

/** A server on the official library, with its .proto files written to `folder`. */
export async function grpcServer(folder: string, { reflection = false } = {}) {
  writeFileSync(join(folder, "bank.proto"), PROTO);
  writeFileSync(join(folder, "money.proto"), MONEY);
  const definition = loadSync(join(folder, "bank.proto"), { keepCase: true, longs: String, enums: String });
  const calls = [];
  const server = new Server();
  server.addService(definition["bank.v1.Bank"], {
    Echo({ request, metadata }, reply) {
      calls.push({ ...request, metadata: metadata.getMap() });
      if (request.text === "drop") server.forceShutdown();
      else if (request.text === "missing") reply({ code: status.NOT_FOUND, details: "No such note" });
      else if (request.text !== "hang") reply(null, request);
    },
  });
  if (reflection) new ReflectionService(definition).addToServer(server);
  const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
  const stop = () => server.forceShutdown();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${port}`, calls, stop };
}
