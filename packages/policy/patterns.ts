import { RE2JS, RE2Set } from "re2js";

/** Up to here one pass finds every pattern. Past it, searching for each alone lets RE2 skip ahead to its literals. */
const MAX_ONE_PASS_CHARS = 1024;

/** The patterns that a policy tries on one argument. They are compiled when a call first needs them. */
export class Patterns {
  readonly #sources: string[] = [];
  readonly #alone = new Map<number, RE2JS>();
  #together: RE2Set | undefined;

  /** Returns the number that a search knows the pattern by. */
  add(source: string): number {
    const known = this.#sources.indexOf(source);
    return known === -1 ? this.#sources.push(source) - 1 : known;
  }

  search(text: string): (pattern: number) => boolean {
    if (text.length > MAX_ONE_PASS_CHARS) return (pattern) => this.#compiled(pattern).test(text);
    if (!this.#together) {
      const together = new RE2Set();
      for (const source of this.#sources) together.add(source);
      this.#together = together;
    }
    const found = new Set(this.#together.match(text));
    return (pattern) => found.has(pattern);
  }

  #compiled(pattern: number): RE2JS {
    const compiled = this.#alone.get(pattern) ?? RE2JS.compile(this.#sources[pattern] ?? "");
    this.#alone.set(pattern, compiled);
    return compiled;
  }
}
