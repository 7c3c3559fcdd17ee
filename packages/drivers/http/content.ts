import type { JsonObject } from "#json/value";

/** Bytes as a block of an MCP result. */
export function bytesBlock(bytes: Uint8Array, mimeType: string, uri: string): JsonObject {
  const data = Buffer.from(bytes).toString("base64");
  const [type = ""] = mimeType.split("/");
  if (type === "image" || type === "audio") return { type, data, mimeType };
  return { type: "resource", resource: { uri, mimeType, blob: data } };
}

export function isJsonType(mediaType: string): boolean {
  return /^[\w.+-]+\/([\w.-]+\+)?json\s*(;|$)/i.test(mediaType);
}

export function isTextType(mediaType: string): boolean {
  return (
    isJsonType(mediaType) ||
    /^text\/|[/+-](xml|yaml|ndjson|jsonl|javascript|urlencoded)\s*(;|$)|charset=/i.test(mediaType)
  );
}
