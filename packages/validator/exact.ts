import { type Decimal, toDecimal } from "#json/decimal";
import { isJsonNumber, isJsonObject, isRawNumber, type Json, type JsonNumber } from "#json/value";
import { sha256Hex } from "#sealing/hash";
import { type Budget, Exhausted } from "./budget.ts";
import { MAX_EVALUATION_LEVELS, MAX_EXPONENT } from "./limits.ts";

const STEPS_PER_CONVERSION = 40;
const CHUNK_DIGITS = 100;
// V8 hashes a very long string by its length alone, which would make a set of them quadratic.
const LONGEST_PLAIN_IDENTITY_CHARS = 1024;

export function decimalOf(value: JsonNumber, budget: Budget): Decimal {
  budget.spend(STEPS_PER_CONVERSION + (isRawNumber(value) ? value.rawJSON.length : 0));
  const decimal = toDecimal(value);
  if (Math.abs(decimal.magnitude) > MAX_EXPONENT) throw new Exhausted("holds a number whose exponent is too large");
  return decimal;
}

export function isInteger(value: Json, budget: Budget): boolean {
  if (!isRawNumber(value)) return Number.isInteger(value);
  const { digits, magnitude } = decimalOf(value, budget);
  return digits.length <= magnitude;
}

export function isMultiple(value: Decimal, divisor: Decimal, budget: Budget): boolean {
  if (value.sign === 0) return true;
  const shift = value.magnitude - value.digits.length - (divisor.magnitude - divisor.digits.length);
  if (shift < 0) return false;
  // Zeros add only factors of 2 and 5, and a divisor has fewer than four of either for each digit.
  const digits = value.digits + "0".repeat(Math.min(shift, 4 * divisor.digits.length));
  budget.spend(STEPS_PER_CONVERSION + 4 * (digits.length + divisor.digits.length));
  const modulus = BigInt(divisor.digits);
  let remainder = 0n;
  for (let at = 0; at < digits.length; at += CHUNK_DIGITS) {
    remainder = BigInt(remainder + digits.slice(at, at + CHUNK_DIGITS)) % modulus;
  }
  return remainder === 0n;
}

/** A text that two values share exactly when JSON Schema calls them equal: `1.0` is `1`, and key order is ignored. */
export function identityOf(value: Json, budget: Budget, depth: number = 0): string {
  if (depth > MAX_EVALUATION_LEVELS) throw new Exhausted("is nested too deeply to compare");
  const text = spell(value, budget, depth + 1);
  budget.spend(STEPS_PER_CONVERSION + text.length);
  return text.length > LONGEST_PLAIN_IDENTITY_CHARS ? `#${sha256Hex(text)}` : text;
}

function spell(value: Json, budget: Budget, depth: number): string {
  if (isJsonNumber(value)) {
    const { sign, digits, magnitude } = decimalOf(value, budget);
    return `${sign}.${digits}e${magnitude}`;
  }
  if (Array.isArray(value)) return `[${value.map((item) => identityOf(item, budget, depth))}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(
    ([key, item]) => `${JSON.stringify(key)}:${identityOf(item, budget, depth)}`,
  );
  budget.spend(STEPS_PER_CONVERSION * members.length);
  return `{${members.sort()}}`;
}
