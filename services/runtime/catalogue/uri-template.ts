import { RE2JS } from "re2js";

/** What each RFC 6570 operator can expand to. */
const EXPANSIONS: Record<string, string> = {
  "+": ".*",
  "#": "(?:#.*)?",
  "/": "(?:/[^?#]*)?",
  ".": String.raw`(?:\.[^/?#]*)?`,
  ";": "(?:;[^/?#]*)?",
  "?": String.raw`(?:\?[^#]*)?`,
  "&": "(?:&[^#]*)?",
};

const CLIMBS = /(^|[/\\]|%2f|%5c)(\.|%2e){2}($|[/\\?#]|%2f|%5c)/i;

/** Whether a URI is one of a template's, in linear time. One that climbs with `..` is nobody's. */
export function matcherFor(template: string): (uri: string) => boolean {
  const parts = template
    .split(/\{([^{}]+)\}/)
    .map((part, index) => (index % 2 === 0 ? RE2JS.quote(part) : (EXPANSIONS[part.charAt(0)] ?? "[^/?#]+")));
  const pattern = RE2JS.compile(parts.join(""));
  const [prefix = ""] = template.split("{");
  // A URL parser drops tabs and line ends, which could hide a `..` from the check.
  return (uri) => uri.startsWith(prefix) && !/\p{Cc}/u.test(uri) && !CLIMBS.test(uri) && pattern.matches(uri);
}

/** How much of a template is fixed text. Of several that match, the one with the most decides. */
export function fixedChars(template: string): number {
  return template.replace(/\{[^{}]+\}/g, "").length;
}
