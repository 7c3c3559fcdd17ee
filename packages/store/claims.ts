import type { Versions } from "#contracts/call";
import type { Scope } from "./scope.ts";
import { together } from "./together.ts";

export interface Dispatch {
  execution: string;
  dispatch: number;
  intent: string;
}

const claimWhere = (condition: string) => `
  insert into claims (workspace, execution, dispatch)
  select e.workspace, e.id, e.dispatch from executions e
  where e.workspace = ?1 and e.id = ?2 and e.dispatch = ?3 and e.intent = ?4 and e.status = 'running' and ${condition}
  on conflict do nothing returning execution`;

// D1's clock, not the broker's: a claim that was delayed on its way must not win after the deadline.
const IN_TIME = "e.deadline > unixepoch('subsec') * 1000";

const CLAIM_READ = claimWhere(`e.access = 'read' and ${IN_TIME}`);
const CLAIM_UNSENT = claimWhere("true");
const CLAIM_WRITE = claimWhere(`${IN_TIME}
  and exists (select 1 from workspaces where workspace = ?1 and epoch = e.epoch and policy_version = ?5)
  and exists (select 1 from connections where workspace = ?1 and name = e.connection and version = ?6)
  and exists (select 1 from members where workspace = ?1 and user = e.user and version = ?7)
  and exists (select 1 from tools where workspace = ?1 and connection = e.connection and kind = e.kind and name = e.tool
    and offered and digest = review ->> 'digest' and review ->> 'version' = e.versions ->> 'review')
  and not exists (select 1 from credentials where workspace = ?1 and connection = e.connection and user in ('', e.user)
    and version > e.versions ->> 'credential')`);

function claim(scope: Scope, query: string, of: Dispatch, ...more: number[]): D1PreparedStatement {
  return scope.d1.prepare(query).bind(scope.workspace, of.execution, of.dispatch, of.intent, ...more);
}

/** For the broker's batch of reads, so that a read is claimed in the same round trip as it is checked. */
export function readClaim(scope: Scope, of: Dispatch): D1PreparedStatement {
  return claim(scope, CLAIM_READ, of);
}

// Each claim is a statement of its own, so that of two for the same dispatch in one batch only the first wins.
const claimWrites = together(async (scope, wanted: { of: Dispatch; checked: Versions }[]) => {
  const claims = wanted.map(({ of, checked }) =>
    claim(scope, CLAIM_WRITE, of, checked.policy, checked.card, checked.member),
  );
  return (await scope.d1.batch(claims)).map(({ results }) => results.length === 1);
});

/** The last step before a write is sent. It wins only if nothing has changed since `checked` was read. */
export function claimWrite(scope: Scope, of: Dispatch, checked: Versions): Promise<boolean> {
  return claimWrites(scope, { of, checked });
}

/** The runtime takes the claim itself before it says that nothing was sent, so that no broker can send later. */
export async function claimUnsent(scope: Scope, of: Dispatch): Promise<boolean> {
  return (await claim(scope, CLAIM_UNSENT, of).first()) !== null;
}
