import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import { MAX_CARD_BYTES } from "#contracts/limits";
import type { Mistake } from "#contracts/problem";
import { compareNumbers } from "#json/decimal";
import { maskSecrets } from "#scan/secrets";
import { type Problem, problemsInText, problemsInValue, syntaxMessage } from "./hygiene.ts";

export type Path = readonly PropertyKey[];

const MAX_ALIAS_USES = 10_000;
const MAX_REPORTED_MISTAKES = 50;

/** A YAML file's content, with the way back from a field to its line. */
export interface Source {
  value: unknown;
  /** The line of a dotted field, or of the nearest field around it that the file has. */
  lineOf(field: string): number | null;
  /** A scalar as it was typed, so that a version such as 1.10 is not read as 1.1. */
  typedAt(path: Path): string | undefined;
  report(problems: Problem[]): Mistake[];
}

export function readSource(file: string, saved: string): Source | { mistakes: Mistake[] } {
  const refuse = (line: number | null, message: string): { mistakes: Mistake[] } => ({
    mistakes: [{ file, line, field: "", message }],
  });
  if (new TextEncoder().encode(saved).length > MAX_CARD_BYTES) {
    return refuse(null, `The file is larger than ${MAX_CARD_BYTES} bytes.`);
  }
  const text = saved.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const undecoded = text.split("\n").findIndex((line) => line.includes("\0") || line.includes("\uFFFD"));
  if (undecoded !== -1) return refuse(undecoded + 1, "The file is not UTF-8 text. Save it as UTF-8.");

  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  // The library's own check for repeated keys takes quadratic time.
  const options = { lineCounter, schema: "core", merge: true, prettyErrors: false, uniqueKeys: false } as const;
  const documents = parseAllDocuments(text, { ...options, resolveKnownTags: false, logLevel: "error" });
  const error = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings])[0];
  if (error) return refuse(lineAt(error.pos[0]), syntaxMessage(error));
  const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (!document) return refuse(1, "The file is empty.");
  if (second) return refuse(lineAt(second.range[0]), "A second YAML document starts here. Give each its own file.");

  const fault = prepare(document);
  if (fault) return refuse(lineAt(fault.offset), fault.message);
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MAX_ALIAS_USES });
  } catch {
    return refuse(null, "The file's aliases repeat too much, or << merges something that is not a mapping.");
  }

  const lineOf = (field: string): number | null => {
    const { offset } = locate(document, field);
    return offset === undefined ? null : lineAt(offset);
  };
  const report = (problems: Problem[]): Mistake[] =>
    problems
      .slice(0, MAX_REPORTED_MISTAKES)
      .map(({ field, message, line }) => ({ file, line: line ?? lineOf(field), field: maskSecrets(field), message }))
      .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const typedAt = (path: Path): string | undefined => {
    const { node } = locate(document, path.join("."));
    return isScalar(node) ? node.source : undefined;
  };
  const inValue = problemsInValue(value);
  const problems = inValue.length > 0 ? inValue : problemsInText(text);
  return problems.length > 0 ? { mistakes: report(problems) } : { value, lineOf, typedAt, report };
}

const DECIMAL = /^[-+]?[\d.]+(e[-+]?\d+)?$/i;

function isExact(value: number, typed: string): boolean {
  if (!DECIMAL.test(typed)) return Number.isSafeInteger(value);
  return Number.isFinite(value) && compareNumbers({ rawJSON: typed.replace(/^\+/, "") }, value) === 0;
}

/** Keeps keys as they were typed, turns a number that was rounded into NaN, and finds what YAML would misread. */
function prepare(document: Document): { offset: number; message: string } | undefined {
  const faults: { offset: number; message: string }[] = [];
  const fault = (node: unknown, message: string): void => {
    faults.push({ offset: (isNode(node) && node.range?.[0]) || 0, message });
  };
  const anchors = new Set<string>();
  visit(document, (role, node) => {
    if (isAlias(node) && !anchors.has(node.source)) {
      fault(
        node,
        "A value that starts with * is an alias, and this one has no anchor. If it is text, put it in quotes.",
      );
    }
    if (isNode(node) && node.anchor) anchors.add(node.anchor);
    if (isScalar(node)) {
      const typed = node.source ?? "";
      if (role === "key" && typeof node.value !== "symbol") node.value = typed;
      else if (typeof node.value === "number" && !isExact(node.value, typed)) node.value = Number.NaN;
      if (node.type === "PLAIN" && /^[“‘„].*[”’“]$/.test(typed))
        fault(node, 'Use straight quotes ("), not curly ones.');
    }
    if (!isMap(node)) return;
    const keys = new Set<string | undefined>();
    for (const { key } of node.items) {
      if (!isScalar(key)) fault(key, "A key must be plain text.");
      else if (keys.has(key.source)) fault(key, "This key is given twice in the same mapping.");
      else keys.add(key.source);
    }
  });
  return faults[0];
}

/** Walks a dotted field as far as the file has it. A key may itself hold dots, so the longest that fits is taken. */
function locate(document: Document, field: string): { node: unknown; offset: number | undefined } {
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
