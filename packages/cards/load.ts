import { Card } from "#contracts/card";
import { WorkspacePolicy } from "#contracts/policy";
import type { Mistake } from "#contracts/problem";
import { aliasUses, credentialProblems, withImpliedCredential } from "./credentials.ts";
import { readSource } from "./document.ts";
import { endpointProblems } from "./endpoint.ts";
import type { Problem } from "./hygiene.ts";
import { parseWith } from "./issues.ts";
import { clashes, isMapping, olderField, respellCard } from "./spellings.ts";

interface Loaded {
  /** About the file itself. #policy/warnings has those about its rules. */
  warnings: Mistake[];
  /** The line of a dotted field, or of the nearest field around it that the file has. */
  lineOf(field: string): number | null;
}

export interface LoadedCard extends Loaded {
  card: Card;
}

export interface LoadedWorkspacePolicy extends Loaded {
  policy: WorkspacePolicy;
}

export function loadCard(file: string, text: string): LoadedCard | { mistakes: Mistake[] } {
  const source = readSource(file, text);
  if ("mistakes" in source) return source;
  const report = (problems: Problem[]): Mistake[] =>
    source.report(problems.map((problem) => ({ ...problem, field: olderField(source, problem.field) })));
  const written = respellCard(source);
  const parsed = parseWith(Card, written);
  if ("problems" in parsed) return { mistakes: report(parsed.problems) };
  const card = withImpliedCredential(parsed.data);
  const problems = [...clashes(source), ...endpointProblems(card), ...credentialProblems(card)];
  if (problems.length > 0) return { mistakes: report(problems) };
  const hasDefault = isMapping(written) && isMapping(written.policy) && Boolean(written.policy.default_effect);
  return {
    card,
    warnings: report(surprises(card, hasDefault)),
    lineOf: (field) => source.lineOf(olderField(source, field)),
  };
}

export function loadWorkspacePolicy(file: string, text: string): LoadedWorkspacePolicy | { mistakes: Mistake[] } {
  const source = readSource(file, text);
  if ("mistakes" in source) return source;
  const parsed = parseWith(WorkspacePolicy, source.value);
  if ("problems" in parsed) return { mistakes: source.report(parsed.problems) };
  return { policy: parsed.data, warnings: [], lineOf: source.lineOf };
}

/** What is legal, but seldom what the author meant. */
function surprises(card: Card, hasDefault: boolean): Problem[] {
  const found: Problem[] = [];
  const warn = (field: string, message: string): number => found.push({ field, message });
  if (!hasDefault) warn("policy.default_effect", "is not set, so every call that no rule matches is denied");
  if (card.teams?.length === 0) warn("teams", "is empty, so nobody can use this connection");
  if (card.config.tools?.length === 0) warn("config.tools", "is empty, so no tool is offered");
  const used = new Set(aliasUses(card).map(({ alias }) => alias));
  for (const [alias, { kind }] of Object.entries(card.credentials)) {
    if (kind === "static" && !used.has(alias)) warn(`credentials.${alias}`, "is bound to nothing, so it is never sent");
  }
  for (const [name, binding] of Object.entries(card.endpoint.headers)) {
    if (binding.source === "literal" && /\$\{\w+\}/.test(binding.value)) {
      warn(`endpoint.headers.${name}`, "is sent as it is written, since a card has no variables");
    }
  }
  return found;
}
