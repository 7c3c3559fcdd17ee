import { type JsonNumber, numberText } from "./value.ts";

/** The value `sign × 0.digits × 10^magnitude`. `digits` has no zero at either end, and is empty for zero. */
export interface Decimal {
  sign: -1 | 0 | 1;
  digits: string;
  magnitude: number;
}

export function toDecimal(value: JsonNumber): Decimal {
  const [mantissa = "", exponent = "0"] = numberText(value).toLowerCase().split("e");
  const negative = mantissa.startsWith("-");
  const [whole = "", fraction = ""] = mantissa.slice(negative ? 1 : 0).split(".");
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first === -1) return { sign: 0, digits: "", magnitude: 0 };
  let end = all.length;
  while (all[end - 1] === "0") end--;
  return { sign: negative ? -1 : 1, digits: all.slice(first, end), magnitude: whole.length - first + Number(exponent) };
}

/** Negative, zero or positive, as `a` is less than, equal to or greater than `b`, with no rounding. */
export function compareNumbers(a: JsonNumber, b: JsonNumber): number {
  if (typeof a === "number" && typeof b === "number") return a === b ? 0 : a < b ? -1 : 1;
  const [x, y] = [toDecimal(a), toDecimal(b)];
  if (x.sign !== y.sign) return x.sign < y.sign ? -1 : 1;
  if (x.magnitude !== y.magnitude) return x.magnitude < y.magnitude ? -x.sign : x.sign;
  return x.digits === y.digits ? 0 : x.digits < y.digits ? -x.sign : x.sign;
}
