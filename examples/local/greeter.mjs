// Serves greeter.proto on 127.0.0.1, at the port given or 50051.
import { join } from "node:path";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const server = new Server();
server.addService(loadSync(join(import.meta.dirname, "greeter.proto"))["example.Greeter"], {
  Greet: ({ request }, reply) => reply(null, { text: `Hello, ${request.name ?? "stranger"}` }),
});
server.bindAsync(`127.0.0.1:${process.argv[2] ?? 50051}`, ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(`Listening on 127.0.0.1:${port}`);
});
