import type { HeaderMap } from "./channel.ts";
import { KEEP_ALIVE_MS } from "./limits.ts";
import type { Link } from "./link.ts";
import { type Message, oneLine } from "./message.ts";

/** Sends a request and gives its answer, or null if the link closes or the time passes. */
export function ask(link: Link, request: Message, headers: HeaderMap, withinMs: number): Promise<Message | null> {
  return new Promise((resolve, reject) => {
    if (link.closed !== null) return resolve(null);
    const timer = setTimeout(() => link.forget(request), withinMs);
    const end = () => {
      clearTimeout(timer);
      resolve(null);
    };
    link.expect({ request, end, hear: (message) => message.method === null && resolve(message) });
    link.send(request, headers).catch((error) => {
      reject(error);
      link.forget(request);
    });
  });
}

/** Sends a request once, and streams what the server says about it as events. They end with its answer, or without. */
export async function stream(
  link: Link,
  request: Message,
  headers: HeaderMap,
  { signal, abandoned }: { signal: AbortSignal; abandoned(): void },
): Promise<Response> {
  const begun = Promise.withResolvers<void>();
  const leave = () => void (link.forget(request) && abandoned());
  let events: ReadableStreamDefaultController<Uint8Array> | undefined;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      events = controller;
    },
    cancel() {
      events = undefined;
      leave();
    },
  });
  const write = (text: string) => events?.enqueue(new TextEncoder().encode(text));
  const keepAlive = setInterval(() => write(":\n\n"), KEEP_ALIVE_MS);
  signal.addEventListener("abort", leave);
  link.expect({
    request,
    hear({ text }) {
      write(`data: ${oneLine(text)}\n\n`);
      begun.resolve();
    },
    end() {
      clearInterval(keepAlive);
      signal.removeEventListener("abort", leave);
      events?.close();
      begun.resolve();
    },
  });
  // Some servers answer a POST only when the call is over, and its progress must not wait for that.
  const sent = link.send(request, headers);
  sent.catch(() => link.forget(request));
  await Promise.race([sent, begun.promise]);
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
