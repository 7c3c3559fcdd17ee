import * as fc from "fast-check";
import { expect, test } from "vitest";
import { capabilityUri, parseCapabilityUri } from "#contracts/capability";

const runs = { seed: 7, numRuns: 2000 };
const part = fc.oneof(
  fc.string({ unit: "binary", minLength: 1 }),
  fc.string({ unit: fc.constantFrom(..."/#%?s. 2Ff!*"), minLength: 1 }),
);
const address = fc.record({ protocol: part, connection: part, kind: part, name: part }, { noNullPrototype: true });

test("a URI is read back as the capability that it was written for", () => {
  fc.assert(
    fc.property(address, (one) => {
      const uri = capabilityUri(one.protocol, one);
      expect(uri).toMatch(/^driver:\/(\/([\w.~-]|%[0-9A-F]{2})+){4}#invoke$/);
      expect(parseCapabilityUri(uri)).toEqual(one);
    }),
    runs,
  );
});

test("no edit of a URI names the same capability", () => {
  const edit = fc.tuple(
    fc.nat(),
    fc.nat(3),
    fc.constantFrom("", "/", "%2f", "%73", "%", "#", " ", "\n", "S", "\ud800"),
  );
  fc.assert(
    fc.property(address, edit, (one, [place, removed, added]) => {
      const uri = capabilityUri(one.protocol, one);
      const at = place % (uri.length + 1);
      const edited = uri.slice(0, at) + added + uri.slice(at + removed);
      if (edited !== uri) expect(parseCapabilityUri(edited)).not.toEqual(one);
    }),
    runs,
  );
});

test.each([
  "driver://mcp/tracker/tools/create_issue",
  "driver://mcp/tracker/tools/create_issue#delete",
  "driver://mcp/tracker/tool/create_issue#invoke",
  "driver://mcp/tracker/tools/repos/get#invoke",
  "driver://mcp/tracker/tools/repos%2fget#invoke",
  "driver://mcp/tracker/tools/%61#invoke",
  "driver://mcp/tracker/tools/%FF#invoke",
  "driver://mcp/tracker/tools/a?b#invoke",
  "driver://mcp//tools/a#invoke",
  "DRIVER://mcp/tracker/tools/a#invoke",
])("%s is refused", (uri) => expect(parseCapabilityUri(uri)).toBeNull());
