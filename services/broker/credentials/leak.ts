/** Below this length a value turns up inside ordinary words, so it counts only as a word of its own. */
const SHORT_SECRET_CHARS = 8;

/** The part of a value's base64 that stays the same whatever surrounds it, at each of the three alignments. */
function base64Forms(secret: string): string[] {
  return [0, 1, 2].flatMap((lead) => {
    const bytes = Buffer.from(" ".repeat(lead) + secret);
    const [start, end] = [Math.ceil((lead * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString("base64").slice(start, end), bytes.toString("base64url").slice(start, end)];
  });
}

/** Undoes JSON and percent escapes, however many times over the text was escaped. */
function unescaped(text: string): string {
  return text
    .replace(/(?:\\u00|%)([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replaceAll("\\", "");
}

function standsAlone(text: string, word: string): boolean {
  const pattern = [...word].map((char) => `\\x${char.charCodeAt(0).toString(16)}`).join("");
  return new RegExp(`(?<=^|[^A-Za-z0-9]|\\\\[nrt])${pattern}(?![A-Za-z0-9])`).test(text);
}

/** Whether a reply holds one of the secrets: as it is, escaped, in base64 or in hex. */
export function containsSecret(text: string, secrets: string[]): boolean {
  if (secrets.length === 0) return false;
  const plain = unescaped(text);
  // Of a value stored as "Bearer abc…", an upstream may repeat only the token.
  const tokens = secrets.flatMap((secret) => secret.split(" ").filter((part) => part.length >= SHORT_SECRET_CHARS));
  return [...new Set([...secrets, ...tokens])].some((secret) => {
    if (secret.length < SHORT_SECRET_CHARS) return standsAlone(text, secret) || standsAlone(plain, secret);
    const forms = [secret, secret.replaceAll("\\", ""), Buffer.from(secret).toString("hex"), ...base64Forms(secret)];
    return forms.some((form) => text.includes(form) || plain.includes(form));
  });
}
