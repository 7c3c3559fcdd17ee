/** A number that a double cannot reproduce digit for digit. `JSON.stringify` writes it back as it was read. */
export interface RawNumber {
  readonly rawJSON: string;
}

export type JsonNumber = number | RawNumber;
export type Json = null | boolean | string | JsonNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

// Both run in workerd and Node, and TypeScript's library does not describe them yet.
const raw = JSON as unknown as { rawJSON(text: string): RawNumber; isRawJSON(value: unknown): boolean };

export const rawNumber: (text: string) => RawNumber = raw.rawJSON;

export function isRawNumber(value: unknown): value is RawNumber {
  return raw.isRawJSON(value);
}

export function isJsonNumber(value: unknown): value is JsonNumber {
  return typeof value === "number" || isRawNumber(value);
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isRawNumber(value);
}

/** The number as it was written. */
export function numberText(value: JsonNumber): string {
  return typeof value === "number" ? String(value) : value.rawJSON;
}

/** An own member of an object, so that a key such as `constructor` finds nothing inherited. */
export function member(value: Json | undefined, key: string): Json | undefined {
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Every key and string in a value, in document order. */
export function* textsOf(value: Json): Generator<string> {
  if (typeof value === "string") yield value;
  else if (Array.isArray(value)) for (const item of value) yield* textsOf(item);
  else if (isJsonObject(value)) {
    for (const [key, item] of Object.entries(value)) {
      yield key;
      yield* textsOf(item);
    }
  }
}
