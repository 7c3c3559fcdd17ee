import MiniSearch from "minisearch";
import { familyOf } from "#contracts/kinds";
import type { ToolRow } from "#store/rows";
import type { Catalogue } from "./catalogue.ts";

const indexes = new WeakMap<readonly ToolRow[], MiniSearch<ToolRow>>();

/** Words, the parts of camelCase names, and each character of scripts that are written without spaces. */
function tokenize(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu, " $& ");
  return spaced.split(/[^\p{L}\p{N}\p{M}]+/u);
}

/** The reviewed tools that match a query, best first. */
export function rank(catalogue: Catalogue, query: string): ToolRow[] {
  const tools = catalogue.sorted();
  let index = indexes.get(tools);
  if (!index) {
    index = new MiniSearch<ToolRow>({ idField: "alias", fields: ["name", "connection", "summary"], tokenize });
    index.addAll(tools.filter(({ kind, review }) => review !== null && familyOf(kind) === "tool"));
    indexes.set(tools, index);
  }
  return index
    .search(query, { prefix: true, fuzzy: (term) => term.length > 4 && 0.2, boost: { name: 3 } })
    .flatMap(({ id }) => catalogue.find(null, id) ?? []);
}
