import { OPERATIONS } from "#contracts/api/operations";
import { type DirectoryAction, type DirectoryOperation, tenantOperations } from "#contracts/api/tenants";
import { Refused } from "#contracts/reasons";
import { change, type Handlers, type MemberContext } from "../context.ts";

/** These can end tokens, so a write that one of them has begun must not be claimed afterwards. */
const REVOKING: DirectoryOperation[] = ["sso.put", "serviceAccounts.rotate", "clients.put", "memberTokens.revoke"];

function permit(name: DirectoryOperation) {
  return (context: MemberContext, { detail, teams = [], failed }: DirectoryAction) => {
    if (OPERATIONS[name].method === "GET") return null;
    return change(context, (tx, record) => {
      const stray = teams.find((team) => !tx.state.workspace.teams.includes(team));
      if (stray !== undefined) return new Refused("not_found", `There is no team named ${stray}. Create it first.`);
      record(name, failed ? { detail, status: "denied", reason: failed } : { detail });
      if (REVOKING.includes(name) && !failed) tx.raiseEpoch();
      return null;
    });
  };
}

const NAMES = [...Object.keys(tenantOperations), "tokens.list"] as DirectoryOperation[];

/** The router has checked the caller's role by the time that one of these runs. */
export const directoryHandlers = Object.fromEntries(
  NAMES.map((name) => [name, permit(name)]),
) as unknown as Handlers<DirectoryOperation>;
