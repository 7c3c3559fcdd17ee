import type { Command } from "commander";
import type { Output } from "#contracts/api/operations";
import { OUTCOME_KEY, type Outcome } from "#contracts/call";
import type { JsonObject } from "#json/value";
import type { Context } from "../context.ts";
import { block, fields, note } from "../output.ts";
import { duration, jsonObject } from "../parsers.ts";

export function addCallCommands(program: Command, { api, show }: Context): void {
  program
    .command("call")
    .description("Call a tool as an agent would; exits with 1 unless the call completed")
    .argument("<tool>", "its name on your personal URL, such as sandbox__list_tickets")
    .option("--args <json>", "the arguments, as a JSON object", jsonObject)
    .option("--key <key>", "an idempotency key")
    .option("--approval <id>", "the approval to spend")
    .action(async (name: string, options: { args?: JsonObject; key?: string; approval?: string }) => {
      const { args, key: idempotencyKey, approval: approvalId } = options;
      const result = await api("calls.create", { name, arguments: args, idempotencyKey, approvalId });
      const { status, reason, executionId, approvalId: approval } = result._meta[OUTCOME_KEY] as Outcome;
      show(result, resultLines(result));
      if (status === "completed") return;
      note(...fields({ Status: status, Reason: reason, Execution: executionId, Approval: approval }));
      process.exitCode = 1;
    });

  program
    .command("token")
    .description("Make an expiring token for one of your own MCP URLs")
    .option("--connection <name>", "for that connection's URL, not your personal one")
    .option("--expires <time>", "how long it lasts, such as 12h (default: 30d)", duration)
    .action(async ({ connection, expires }: { connection?: string; expires?: number }) => {
      const made = await api("tokens.create", { connection, lifetimeSeconds: expires });
      show(made, fields({ Token: made.token, URL: made.url, Expires: made.expiresAt, ID: made.id }));
    });

  program
    .command("tokens")
    .description("End tokens")
    .command("revoke")
    .description("End one of your tokens or OAuth grants")
    .argument("<id>", "as `postern token` printed it, or the audit's `session`")
    .action(async (id: string) => show(await api("tokens.revoke", { id }), `Revoked ${id}.`));

  const listing = program.command("listing").description("Choose which tools your personal URL lists");
  const showListing = ({ listOnly }: Output<"me.get">): void => {
    const listed = listOnly ? ["the meta-tools", ...listOnly].join(", ") : "every tool that you may use";
    show({ listOnly }, `Your personal URL lists ${listed}.`);
  };
  listing
    .command("show", { isDefault: true })
    .description("Show the choice")
    .action(async () => showListing(await api("me.get")));
  listing
    .command("only [tools...]")
    .description("List only the meta-tools and these, for a client that caps its tools")
    .action(async (tools: string[]) => showListing(await api("me.listOnly", { tools })));
  listing
    .command("all")
    .description("List every tool")
    .action(async () => showListing(await api("me.listOnly", { tools: null })));
}

function resultLines({ content, structuredContent }: Output<"calls.create">): string[] {
  if (content.length === 0 && structuredContent !== undefined) return block(JSON.stringify(structuredContent, null, 2));
  return content.flatMap(({ type, text }) =>
    type === "text" ? block(String(text)) : [`[${String(type)}: add --json to get it]`],
  );
}
