import { expect, test } from "vitest";
import { callNameOf } from "./kinds.ts";

test("only what a client can ask for by name is shown with one", () => {
  const kinds = ["tool", "agent", "prompt", "resource", "template", "permission"];
  expect(kinds.filter((kind) => callNameOf({ kind, alias: "a__b" }) === "a__b")).toEqual(["tool", "agent", "prompt"]);
});
