import { parseExact } from "#json/parse";
import { isJsonObject, type Json, type JsonObject, member } from "#json/value";

/** Far above what a result may have, so that the driver is the one to refuse it. */
const MAX_LEVELS = 2048;

/** `fields` is read to route the message. `text` is what is passed on, so every digit survives. */
export interface Message {
  text: string;
  fields: JsonObject;
  method: string | null;
  /** The id as JSON text. Null for a notification. */
  id: string | null;
}

function messageOf(text: string, fields: JsonObject): Message {
  const { id = null, method } = fields;
  return {
    text,
    fields,
    method: typeof method === "string" ? method : null,
    id: id === null ? null : JSON.stringify(id),
  };
}

/** One message, or those of a batch. None for text that is not JSON, such as a banner on standard output. */
export function readMessages(text: string): Message[] {
  try {
    const parsed = parseExact(text, MAX_LEVELS);
    if (isJsonObject(parsed)) return [messageOf(text, parsed)];
    return Array.isArray(parsed) ? parsed.filter(isJsonObject).map(writeMessage) : [];
  } catch {
    return [];
  }
}

export function writeMessage(fields: JsonObject): Message {
  return messageOf(JSON.stringify({ jsonrpc: "2.0", ...fields }), fields);
}

export function unknownMethod({ fields: { id = null } }: Message, message: string): Message {
  return writeMessage({ id, error: { code: -32601, message } });
}

export function paramOf({ fields }: Message, ...path: string[]): Json | undefined {
  return path.reduce<Json | undefined>(member, fields.params);
}

/** A line break in JSON text can only be spacing. */
export function oneLine(text: string): string {
  return text.replace(/[\r\n]/g, " ");
}
