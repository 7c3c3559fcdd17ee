import { describe, expect, test } from "vitest";
import { PROTOCOLS } from "#drivers/registry";
import { useMesh } from "../support/world.ts";
import { contract } from "./contract.ts";

const mesh = useMesh();
const subjects = Object.values(import.meta.glob("./subjects/*.ts", { eager: true, import: "default" })).flat();

for (const subject of subjects) describe(subject.name, () => contract(mesh, subject));

test("every protocol that reaches a server is under the contract", () => {
  const tested = new Set(subjects.map(({ name }) => name.split(" ")[0]));
  expect(PROTOCOLS.filter((protocol) => !tested.has(protocol))).toEqual(["sandbox"]);
});
