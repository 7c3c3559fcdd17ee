import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { verifyExport } from "#audit/verify";
import { type AuditFilter, auditOperations } from "#contracts/api/audit";
import type { Request } from "#contracts/api/operations";
import { type AuditRow, AuditType } from "#contracts/audit";
import { Status } from "#contracts/call";
import type { Context } from "../context.ts";
import { Failure } from "../failure.ts";
import { notUtf8, unreadable } from "../files.ts";
import { count, escapeControls, table } from "../output.ts";
import { wholeNumber } from "../parsers.ts";

const Finding = auditOperations["executions.note"].input.shape.finding;

export function addAuditCommands(program: Command, { api, show }: Context): void {
  const audit = program.command("audit").description("Read, export and verify the audit");

  audit
    .command("list")
    .description("List rows, newest first")
    .addOption(new Option("--type <type>", "only rows of this type").choices(AuditType.options))
    .addOption(new Option("--status <status>", "only calls with this status").choices(Status.options))
    .option("--email <email>", "only this member's")
    .option("--connection <name>", "only this connection's")
    .option("--tool <name>", "only this tool's")
    .option("--execution <id>", "only this execution's")
    .option("--approval <id>", "only this approval's")
    .option("--grant <id>", "only this grant's")
    .option("--before <seq>", "only rows before this one", wholeNumber)
    .option("--limit <number>", "up to 500 rows (default: 50)", wholeNumber)
    .action(async (filter: AuditFilter) => {
      const rows = await api("audit.list", filter);
      show(rows, rowLines(rows));
    });

  audit
    .command("export")
    .description("Print the whole audit as JSON Lines")
    .action(async () => {
      const body = await api.exportAudit();
      // A file must get the very bytes that were hashed. A terminal must not.
      const output = process.stdout.isTTY ? forTerminal(body) : body;
      await pipeline(output, process.stdout, { end: false }).catch((error: Error) => {
        throw new Failure(`The export was cut short: ${error.message}`);
      });
    });

  audit
    .command("verify")
    .description("Offline: check that an export was not altered")
    .argument("<file>", "an export, or - for standard input")
    .action(async (file: string) => {
      const verdict = await verifyExport(linesOf(file));
      if (verdict.intact) return show(verdict, `Intact: ${count(verdict.rows, "row")}, ending in ${verdict.head}`);
      show(verdict, `Not intact at row ${verdict.row}: ${verdict.problem}.`);
      process.exitCode = 1;
    });

  audit
    .command("note <execution>")
    .description("Record what you found at the provider after an uncertain call")
    .addOption(
      new Option("--finding <finding>", "whether it took effect").choices(Finding.options).makeOptionMandatory(),
    )
    .option("--note <text>", "how you know")
    .action(async (id: string, options: Omit<Request<"executions.note">, "id">) =>
      show(await api("executions.note", { id, ...options }), "Recorded."),
    );
}

async function* forTerminal(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  for await (const bytes of body) yield escapeControls(decoder.decode(bytes, { stream: true }));
}

/** Splits at line feeds alone: readline also splits at U+2028, which a row may hold. */
async function* linesOf(file: string): AsyncGenerator<string> {
  let rest = "";
  let first = true;
  try {
    for await (const chunk of (file === "-" ? process.stdin : createReadStream(file)).setEncoding("utf8")) {
      // UTF-16, which is what `>` writes in Windows PowerShell.
      if (first && chunk.slice(0, 4).includes("\0")) throw notUtf8(file);
      first = false;
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      yield* lines;
    }
  } catch (error) {
    throw error instanceof Failure ? error : unreadable(file, error);
  }
  yield rest;
}

function rowLines(rows: AuditRow[]): string[] {
  const joined = (...parts: (string | undefined)[]) => parts.filter(Boolean).join(" ");
  return table(rows, {
    seq: (row) => row.seq,
    time: (row) => row.time,
    event: (row) => row.action ?? row.type,
    who: (row) => row.email,
    what: (row) => joined(row.connection, row.tool, row.resource),
    result: (row) => joined(row.status ?? row.decision, row.reason && `(${row.reason})`),
    id: (row) => row.execution ?? row.approval ?? row.grant,
  });
}
