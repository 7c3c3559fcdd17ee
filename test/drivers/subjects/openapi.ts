import { serve } from "../server.ts";
import type { Subject } from "../subject.ts";

export default [
  {
    name: "openapi",
    async start() {
      const { app, url } = await serve();
      const post = { operationId: "echo", parameters: [{ name: "text", in: "path", schema: { type: "string" } }] };
      const received = [];
      app.get("/openapi.json", (_request, response) =>
        response.json({ openapi: "3.1.0", paths: { "/echo/{text}": { post } } }),
      );
      app.post("/echo/:text", ({ params: { text } }, response) => {
        received.push(text);
        if (text === "drop") response.destroy();
        else if (text !== "hang") response.json({ text });
      });
      return {
        card: { protocol: "openapi", endpoint: { url: `${url}/openapi.json` } },
        capability: { kind: "tool", name: "echo" },
        args: (text) => ({ text }),
        received: () => received,
        drift: () => post.parameters.push({ name: "force", in: "query", schema: { type: "boolean" } }),
      };
    },
  },
] satisfies Subject[];
