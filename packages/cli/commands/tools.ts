import type { Command } from "commander";
import type { Output } from "#contracts/api/operations";
import type { Context } from "../context.ts";
import { block, fields } from "../output.ts";
import { discoveryLines, toolLines } from "../views.ts";
import { addReviewCommand } from "./review.ts";

export function addToolCommands(program: Command, context: Context): void {
  const { api, show } = context;
  const tools = program.command("tools").description("Discover and review a connection's tools");

  tools
    .command("discover <connection>")
    .description("Discover the tools again")
    .action(async (connection: string) => {
      const report = await api("connections.discover", { connection });
      show(report, discoveryLines(report));
      if (report.problem) process.exitCode = 1;
    });

  tools
    .command("list <connection>")
    .description("List the tools, reviewed or not")
    .action(async (connection: string) => {
      const all = await api("tools.list", { connection });
      show(all, toolLines(all));
    });

  tools
    .command("show <connection> <tool>")
    .description("Show a tool's definition, its review and what has changed since")
    .action(async (connection: string, tool: string) => {
      const found = await api("tools.get", { connection, tool });
      show(found, detailLines(found));
    });

  addReviewCommand(tools, context);

  tools
    .command("withdraw <connection> <tool>")
    .description("Withdraw a tool's review, so that it cannot be called")
    .action(async (connection: string, tool: string) => {
      const withdrawn = await api("tools.withdraw", { connection, tool });
      show(withdrawn, toolLines([withdrawn]));
    });
}

function detailLines(tool: Output<"tools.get">): string[] {
  const { review, diff } = tool;
  const windows = review?.access === "write" ? review.duplicate_windows : null;
  return [
    ...fields({
      Tool: tool.name,
      "Call as": tool.alias,
      State: tool.why ? `${tool.state}. ${tool.why}` : tool.state,
      Digest: tool.digest,
      Access: tool.access,
      "Server's hint": tool.hint,
      Resource: review?.resource?.fields.join(", "),
      Allowed: review?.resource && (review.resource.allowed?.join(", ") ?? "any"),
      "Shown to approvers": review?.show.join(", "),
      "Worth showing": tool.proposedShow.join(", "),
      "Exempt format": review?.exempt_format,
      "Duplicate for": windows && `${windows.delivered_seconds}s once delivered, ${windows.lost_seconds}s if lost`,
    }),
    "",
    ...block(JSON.stringify(tool.definition, null, 2)),
    ...(diff ? ["", "Changed since its review:", ...block(diff)] : []),
  ];
}
