import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { grpcServer, PROTO } from "../../bridge/grpc-server.ts";
import { bridgeFor, folderOf } from "../../bridge/support.ts";
import type { Subject } from "../subject.ts";

export default [
  {
    name: "grpc",
    async start(_, org) {
      const folder = folderOf();
      const { url, calls } = await grpcServer(folder.path);
      const unary = PROTO.replace(/rpc Watch.*/, "");
      const define = (text) => writeFileSync(join(folder.path, "bank.proto"), text);
      define(unary);
      const card = { protocol: "grpc", endpoint: { url, proto: "bank.proto", bridge: "local" } };
      folder.write({ name: "up", ...card });
      await bridgeFor(org, folder);
      return {
        card,
        capability: { kind: "tool", name: "Bank_Echo" },
        args: (text) => ({ text }),
        received: () => calls.map(({ text }) => text),
        drift: () => define(unary.replace("string text = 1;", "string text = 1; bool urgent = 9;")),
      };
    },
  },
] satisfies Subject[];
