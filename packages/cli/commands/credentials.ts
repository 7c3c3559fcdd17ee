import type { Command } from "commander";
import type { Context } from "../context.ts";
import { readSecret } from "../stdin.ts";
import { discoveryLines } from "../views.ts";

export function addCredentialCommands(program: Command, { api, show }: Context): void {
  const secret = program.command("secret").description("Store and erase the credentials that cards refer to");
  secret
    .command("set <ref> <field>")
    .description("Store a value read from standard input")
    .action(async (ref: string, field: string) => {
      const stored = await api("secrets.set", { ref, field, value: await readSecret("secret") });
      const discovery = stored.discovery ? discoveryLines(stored.discovery) : [];
      show(stored, [`Stored ${field} of ${ref}, for ${stored.connection}.`, ...discovery]);
    });
  secret
    .command("revoke <ref>")
    .description("Erase a credential")
    .action(async (ref: string) => show(await api("secrets.revoke", { ref }), `Erased ${ref}.`));
}
