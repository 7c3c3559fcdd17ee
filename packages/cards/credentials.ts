import type { Card } from "#contracts/card";
import type { CredentialKind, CredentialReference } from "#contracts/credential";
import type { Problem } from "./hygiene.ts";

const FIXED_SCOPES: Partial<Record<CredentialKind, CredentialReference["scope"]>> = {
  oauth2_auth_code: "user",
  oauth2_cc: "workspace",
  ak_sk: "workspace",
};

/** Each binding that reads a credential, as its field and the alias that it names. */
export function aliasUses({ endpoint }: Card): { field: string; alias: string }[] {
  return (["headers", "env"] as const).flatMap((section) =>
    Object.entries(endpoint[section]).flatMap(([name, binding]) =>
      binding.source === "credential" ? [{ field: `endpoint.${section}.${name}`, alias: binding.credential }] : [],
    ),
  );
}

/** The alias `static` may be used without being declared. */
export function withImpliedCredential(card: Card): Card {
  if (card.credentials.static || !aliasUses(card).some(({ alias }) => alias === "static")) return card;
  const implied = { kind: "static", ref: `${card.protocol}/${card.name}`, scope: "workspace" } as const;
  return { ...card, credentials: { ...card.credentials, static: implied } };
}

export function credentialProblems(card: Card): Problem[] {
  const problems: Problem[] = [];
  const declared = new Map(Object.entries(card.credentials));
  for (const { field, alias } of aliasUses(card)) {
    const kind = declared.get(alias)?.kind;
    if (!kind) problems.push({ field, message: "names a credential that is not declared under credentials" });
    if (kind === "none") problems.push({ field, message: "names a credential of the kind none, which has no fields" });
  }
  const byRef = new Map<string, CredentialReference>();
  for (const [alias, credential] of declared) {
    const { kind, ref, scope, exchanger } = credential;
    const refuse = (key: string, message: string): number =>
      problems.push({ field: `credentials.${alias}.${key}`, message });
    if (scope !== (FIXED_SCOPES[kind] ?? scope)) refuse("scope", `must be ${FIXED_SCOPES[kind]} for the kind ${kind}`);
    if (exchanger && kind !== "oauth2_cc") refuse("exchanger", "is only for the kind oauth2_cc");
    if (kind === "none") continue;
    if (ref === "") refuse("ref", "is required");
    const first = byRef.get(ref) ?? credential;
    if (first.kind !== kind || first.scope !== scope) refuse("ref", "is already used with another kind or scope");
    byRef.set(ref, first);
  }
  return problems;
}
