import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Failure } from "../failure.ts";

const SIGN_IN_MINUTES = 10;

export interface Redirect {
  uri: string;
  /** The query that the browser comes back with. */
  answer(): Promise<URLSearchParams>;
  close(): void;
}

/** The loopback redirect of RFC 8252 §7.3. Any page can reach this port, so only a request with `state` counts. */
export async function listenForRedirect(state: string): Promise<Redirect> {
  const { promise, resolve, reject } = Promise.withResolvers<URLSearchParams>();
  const server = createServer((request, response) => {
    const query = URL.parse(request.url ?? "", "http://127.0.0.1")?.searchParams;
    const ours = query?.get("state") === state;
    response.writeHead(ours ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
    if (ours) response.end("You can close this page and go back to the terminal.\n", () => resolve(query));
    else response.end("This is not the sign-in that postern is waiting for.\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    uri: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    answer() {
      const late = new Failure(`Nobody signed in within ${SIGN_IN_MINUTES} minutes`);
      setTimeout(reject, SIGN_IN_MINUTES * 60_000, late).unref();
      return promise;
    },
    close: () => server.close().closeAllConnections(),
  };
}
