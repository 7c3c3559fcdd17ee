import { randomUUID } from "node:crypto";
import { parseExact } from "#json/parse";
import { isRawNumber } from "#json/value";

/** The SDK parses and copies JSON, which rounds. A number that would not survive passes through it as a marked text. */
export class Digits {
  readonly #mark = randomUUID();
  readonly #marked = new RegExp(`"${this.#mark}([-+.eE0-9]+)"`, "g");

  hide(json: string): string {
    return JSON.stringify(parseExact(json), (_key, value) => (isRawNumber(value) ? this.#mark + value.rawJSON : value));
  }

  restore(json: string): string {
    return json.replace(this.#marked, "$1");
  }
}
