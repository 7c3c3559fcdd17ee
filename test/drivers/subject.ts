import type { Organisation, TestMesh } from "../support/mesh.ts";

/** A driver under the contract. Each file in subjects/ exports a list of these as its default. */
export interface Subject {
  name: string;
  /** Starts a server for one test, which stops it with `onTestFinished`. */
  start(mesh: TestMesh, org: Organisation): Promise<Started>;
}

export interface Started {
  /** Fields of the card, with at least `protocol` and `endpoint`. */
  card: { protocol: string; endpoint: object };
  /** A capability that answers with the text it is given. It never answers "hang", and drops its connection at "drop". */
  capability: { kind: string; name: string };
  args(text: string): object;
  /** The texts that have reached it, in order. */
  received(): string[] | Promise<string[]>;
  /** Changes the capability's definition at the server. */
  drift(): unknown;
}
