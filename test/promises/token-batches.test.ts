import { afterEach, expect, test } from "vitest";
import { Taps } from "../support/taps.ts";
import { useMesh } from "../support/world.ts";

const taps = new Taps(["gateway"]);
const mesh = useMesh(taps);
afterEach(taps.clear);

const CHECK = { at: "gateway.IDENTITY", method: "checkTokens" };

/** The caller's email, or the status of the refusal. */
async function whoIs(token, signal = undefined) {
  const response = await fetch(`${mesh().url}/api/v1/me`, { headers: { authorization: `Bearer ${token}` }, signal });
  const { email } = await response.json();
  return response.ok ? email : response.status;
}

/** Holds the first hop that carries several tokens, and resolves with them. */
function holdShared() {
  const [reached, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const stop = taps.listen(({ method, detail }) => {
    if (method !== CHECK.method) return;
    const [presented] = JSON.parse(detail);
    // A slow hop lets the other requests gather behind it.
    if (presented.length === 1) return new Promise((resolve) => setTimeout(resolve, 50));
    stop();
    reached.resolve(presented.map(({ token }) => token));
    return released.promise;
  });
  return { reached: reached.promise, release: released.resolve };
}

test("requests that share a token check each get their own verdict", async () => {
  const [ours, theirs] = [await mesh().organisation(), await mesh().organisation()];
  const forMcp = await ours.member.api("tokens.create", {});
  const kinds = [
    [ours.member.token, ours.member.email],
    ["pst_unknown", 401],
    [theirs.admin.token, theirs.admin.email],
    [forMcp.token, 401],
    [ours.admin.token, ours.admin.email],
  ];
  const cases = Array.from({ length: 8 }, () => kinds).flat();
  const shared = holdShared();
  const answers = Promise.all(cases.map(([token]) => whoIs(token)));
  await shared.reached;
  shared.release();
  expect(await answers).toEqual(cases.map(([, verdict]) => verdict));
});

test("a request is not answered from a check that was read before it arrived", async () => {
  const { member, admin } = await mesh().organisation();
  const held = taps.hold({ ...CHECK, phase: "after" });
  const earlier = whoIs(member.token);
  await held.reached;
  await admin.api("members.revoke", { email: member.email });
  expect(await whoIs(member.token)).toBe(401);
  held.release();
  await earlier;
});

test("the others are answered when the client of the request that makes the check goes away", async () => {
  const clients = new Map(Array.from({ length: 20 }, (_, n) => [`pst_unknown${n}`, new AbortController()]));
  const shared = holdShared();
  const answers = new Map([...clients].map(([token, { signal }]) => [token, whoIs(token, signal).catch(() => "gone")]));
  const [leader, ...others] = await shared.reached;
  clients.get(leader).abort();
  expect(await answers.get(leader)).toBe("gone");
  expect(await whoIs("pst_later")).toBe(401);
  shared.release();
  expect(await Promise.all(others.map((token) => answers.get(token)))).toEqual(others.map(() => 401));
});
