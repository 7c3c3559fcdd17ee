import { type Document, isAlias, isMap, isNode, isScalar, isSeq } from "yaml";

/** Walks a dotted field as far as the file has it. A key may itself hold dots, so the longest that fits is taken. */
export function locate(document: Document, field: string): { node: unknown; offset: number | undefined } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (let rest = field; rest !== ""; ) {
    const [step] = childrenOf(document, node)
      .filter(({ name }) => rest === name || rest.startsWith(`${name}.`))
      .sort((a, b) => b.name.length - a.name.length);
    if (!step) {
      // A card's policy may be a bare list, which is its rules.
      if (!isSeq(node) || !rest.startsWith("rules.")) return { node: undefined, offset };
      rest = rest.slice("rules.".length);
      continue;
    }
    offset = (isNode(step.start) ? step.start.range?.[0] : undefined) ?? offset;
    node = isAlias(step.value) ? step.value.resolve(document) : step.value;
    rest = rest.slice(step.name.length + 1);
  }
  return { node, offset };
}

function childrenOf(document: Document, node: unknown): { name: string; start: unknown; value: unknown }[] {
  if (isAlias(node)) return childrenOf(document, node.resolve(document));
  if (isSeq(node)) return node.items.map((item, index) => ({ name: String(index), start: item, value: item }));
  if (!isMap(node)) return [];
  const own = node.items.map(({ key, value }) => ({ name: (isScalar(key) && key.source) || "", start: key, value }));
  const merged = own.filter(({ name }) => name === "<<").flatMap(({ value }) => (isSeq(value) ? value.items : [value]));
  return [...own, ...merged.flatMap((source) => childrenOf(document, source))];
}
