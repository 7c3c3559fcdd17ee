/** Leaves only `A-Z a-z 0-9 _ . - ~` bare. */
function encode(part: string): string {
  return encodeURIComponent(part).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** A capability's stable name, such as `driver://mcp/tracker/tools/create_issue#invoke`. */
export function capabilityUri(protocol: string, of: { connection: string; kind: string; name: string }): string {
  return `driver://${[protocol, of.connection, `${of.kind}s`, of.name].map(encode).join("/")}#invoke`;
}

export interface CapabilityAddress {
  protocol: string;
  connection: string;
  kind: string;
  name: string;
}

const URI_SHAPE = /^driver:\/\/([^/#]+)\/([^/#]+)\/([^/#]+)s\/([^/#]+)#invoke$/;

/** Reads only what `capabilityUri` writes, so that no capability has a second spelling for a rule or a log to miss. */
export function parseCapabilityUri(uri: string): CapabilityAddress | null {
  try {
    const [protocol, connection, kind, name] = URI_SHAPE.exec(uri)?.slice(1).map(decodeURIComponent) ?? [];
    if (!protocol || !connection || !kind || !name) return null;
    const address = { protocol, connection, kind, name };
    return capabilityUri(protocol, address) === uri ? address : null;
  } catch {
    return null;
  }
}
