import { exportLine } from "#audit/chain";
import { Refused } from "#contracts/reasons";
import { maskSecrets } from "#scan/secrets";
import { findExecution, readAuditAfter, searchAudit } from "#store/history";
import { change, type Handlers } from "../context.ts";

const EXPORT_PAGE_ROWS = 1000;

export const auditHandlers: Handlers<"audit.list" | "audit.export" | "executions.note"> = {
  async "audit.list"({ scope }, { before, limit, ...filter }) {
    return (await searchAudit(scope, filter, before, limit)).map((link) => JSON.parse(exportLine(link)));
  },

  /** One page. The export ends at the row that records it, so that it has an end while calls go on. */
  async "audit.export"(context, { after, until: given }) {
    const until = given ?? (await change(context, (_tx, record) => record("audit.export")));
    if (until instanceof Refused) return until;
    const links = await readAuditAfter(context.scope, after, Math.min(EXPORT_PAGE_ROWS, until - after));
    return { lines: links.map((link) => `${exportLine(link)}\n`).join(""), last: links.at(-1)?.seq ?? until, until };
  },

  async "executions.note"(context, { id, finding, note }) {
    const execution = await findExecution(context.scope, id);
    if (!execution) return new Refused("not_found", "There is no such execution.");
    if (execution.status !== "uncertain") return new Refused("not_possible", `The execution is ${execution.status}.`);
    return change(context, (_tx, record) => {
      const { connection, tool } = execution;
      record("executions.note", { execution: id, connection, tool, detail: { finding, note: maskSecrets(note) } });
      return { done: true };
    });
  },
};
