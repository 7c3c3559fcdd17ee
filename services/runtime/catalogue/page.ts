import { Refused } from "#contracts/reasons";
import type { ToolRow } from "#store/rows";
import type { MemberContext } from "../context.ts";
import type { Described } from "./documents.ts";

// Some clients read only the first page, so it is as large as is safe to hold.
const PAGE_ITEMS = 500;
const PAGE_CHARS = 2_000_000;
const ITEMS_PER_READ = 100;

export const BAD_CURSOR: Refused = new Refused("invalid_request", "The cursor is not one that this list gave out.");

/** One page of the capabilities that are `wanted`, all of one family. */
export async function pageOf(
  { state, documents }: MemberContext,
  cursor: string | undefined,
  wanted: (tool: ToolRow) => boolean,
  form: (described: Described) => object,
): Promise<{ items: object[]; nextCursor?: string } | Refused> {
  if (cursor !== undefined && !cursor.startsWith("after:")) return BAD_CURSOR;
  const after = cursor?.slice("after:".length) ?? "";
  const found = state.catalogue
    .sorted()
    .values()
    .filter((tool) => tool.alias > after && wanted(tool))
    .take(PAGE_ITEMS + 1)
    .toArray();

  const items: object[] = [];
  let chars = 0;
  while (items.length < Math.min(found.length, PAGE_ITEMS) && chars < PAGE_CHARS) {
    for (const described of await documents.describe(found.slice(items.length, items.length + ITEMS_PER_READ))) {
      if (chars >= PAGE_CHARS) break;
      items.push(form(described));
      chars += described.chars;
    }
  }
  return items.length < found.length ? { items, nextCursor: `after:${found[items.length - 1]?.alias}` } : { items };
}
