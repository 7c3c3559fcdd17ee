import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** An HTTP server on loopback. `answer` gets each request and returns a JSON value or a `Response`. */
export async function startReceiver(answer = () => ({})) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const request = {
      path: incoming.url,
      method: incoming.method,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    const answered = await receiver.answer(request);
    const response = answered instanceof Response ? answered : Response.json(answered);
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const receiver = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    answer,
    close() {
      server.close().closeAllConnections();
    },
  };
  return receiver;
}
