import { once } from "node:events";
import express from "express";
import { onTestFinished } from "vitest";

/** An Express app on loopback for one test. `requests` has each as it arrived, with its body as text. */
export async function serve() {
  const app = express();
  const requests = [];
  app.use(express.text({ type: () => true, limit: "8mb" }), (request, _response, next) => {
    const { method, originalUrl: url, headers, body = "" } = request;
    requests.push({ method, url, headers, body });
    if (body && request.is(["json", "+json"])) request.body = JSON.parse(body);
    next();
  });
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const drop = () => server.closeAllConnections();
  onTestFinished(() => {
    server.close();
    drop();
  });
  return { app, requests, drop, url: `http://127.0.0.1:${server.address().port}` };
}

export const never = () => new Promise(() => {});
