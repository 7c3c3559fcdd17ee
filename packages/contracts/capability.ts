/** Leaves only `A-Z a-z 0-9 _ . - ~` bare. */
function encode(part: string): string {
  return encodeURIComponent(part).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** A capability's stable name, such as `driver://mcp/tracker/tools/create_issue#invoke`. */
export function capabilityUri(protocol: string, of: { connection: string; kind: string; name: string }): string {
  return `driver://${[protocol, of.connection, `${of.kind}s`, of.name].map(encode).join("/")}#invoke`;
}
