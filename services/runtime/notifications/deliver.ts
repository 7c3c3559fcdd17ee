import type { IntegrationRow, OutboxRow } from "#store/rows";
import { shownOf } from "../approvals/request.ts";
import type { Services } from "../context.ts";
import { type Failed, postSigned } from "../integrations/post.ts";
import { noteProblem } from "../integrations/problem.ts";
import { secretsOf } from "../integrations/secrets.ts";
import type { State } from "../ledger/state.ts";
import type { Transaction } from "../ledger/transaction.ts";
import { approvalLink } from "../links.ts";
import { isSame } from "../same.ts";
import { outboxOf } from "./outbox.ts";
import { sendToSlack } from "./slack/send.ts";

const TIMEOUT_MS = 10_000;
/** The pauses between attempts. After the last, the notice is dropped, and the audit says so. */
const RETRY_SECONDS = [1, 5, 30, 120, 600, 3600, 4 * 3600];

export type Delivery = Failed | { posted?: OutboxRow["posted"] };

/** Sends what is due, oldest first. Slack and the webhook do not wait for each other. */
export async function deliverDue(services: Services): Promise<void> {
  const drain = async (kind: "webhook" | "slack") => {
    for (;;) {
      const state = await services.ledger.read();
      const integration = state.integrations.get(kind);
      const row = outboxOf(state, kind).find(({ dueAt }) => dueAt !== null && dueAt <= services.now());
      if (!integration || !row) return;
      // Memory runs ahead of D1, and nobody is told of what may yet fail to commit.
      if (!(await services.ledger.commit((tx) => tx.state.outbox.get(row.id) === row))) continue;
      const delivery = await send(services, state, integration, row);
      await services.ledger.commit((tx) => settle(tx, integration, row, delivery));
    }
  };
  await Promise.all(
    (["webhook", "slack"] as const).map((kind) => services.turns.take(`deliver ${kind}`, () => drain(kind))),
  );
}

async function send(services: Services, state: State, integration: IntegrationRow, row: OutboxRow): Promise<Delivery> {
  const { settings } = integration;
  const { notice } = row;
  const secrets = secretsOf(services, integration);
  // Read from the approval at each attempt, so that the outbox holds no argument and they end with the approval.
  const approval = notice.type === "approval.requested" ? state.approvals.get(notice.data.id) : undefined;
  const shown = approval && "includeFields" in settings && settings.includeFields ? shownOf(services, approval) : [];
  if (settings.kind === "slack") return sendToSlack(services, { ...settings, ...secrets }, row, shown);

  const more = "id" in notice.data ? { url: approvalLink(services, notice.data.id), shown } : {};
  const message = { ...notice, workspace: services.workspace.id, data: { ...notice.data, ...more } };
  const answer = await postSigned(services, { url: settings.url, ...secrets, timeoutMs: TIMEOUT_MS }, row.id, message);
  return "problem" in answer ? answer : {};
}

function settle(tx: Transaction, integration: IntegrationRow, sent: OutboxRow, delivery: Delivery): void {
  noteProblem(tx, integration, "problem" in delivery ? delivery.problem : null);
  const row = tx.state.outbox.get(sent.id);
  if (!row) return;
  if (!("problem" in delivery)) {
    const posted = delivery.posted ?? row.posted;
    if (!isSame(row.notice, sent.notice)) tx.put("outbox", { ...row, posted });
    else if (posted && row.notice.type === "approval.requested") tx.put("outbox", { ...row, posted, dueAt: null });
    else tx.remove("outbox", row);
    return;
  }
  const pause = RETRY_SECONDS[row.attempts];
  if (pause === undefined) {
    const detail = { route: row.route, notice: row.notice.type, cause: delivery.problem };
    tx.audit({ type: "system", action: "notice.dropped", detail });
    tx.remove("outbox", row);
    return;
  }
  const dueAt = tx.now + Math.ceil(Math.max(pause, Math.min(delivery.retryAfterSeconds ?? 0, 3600)) * 1000);
  tx.put("outbox", { ...row, attempts: row.attempts + 1, dueAt });
  tx.wake(dueAt);
}
