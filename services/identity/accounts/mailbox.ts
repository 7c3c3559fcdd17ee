import { openDirectory } from "../directory/database.ts";
import { Tickets } from "../directory/tickets.ts";
import type { Env } from "../env.ts";
import { VERIFY_PATH } from "../oauth/paths.ts";

/** What whoever reads the mail to `email` may do, besides choosing its first password. */
export type MailboxProof = { email: string } & (
  | { purpose: "sign-up"; organisation: string }
  | { purpose: "invitation"; invitation: string }
  | { purpose: "reset"; returnTo: string }
);

export const mailboxProofs: Tickets<MailboxProof> = new Tickets("mailbox");

/** A link that must go nowhere but into a mail to that address. */
export async function mailboxLink(env: Env, proof: MailboxProof, seconds: number): Promise<string> {
  return `${env.PUBLIC_URL}${VERIFY_PATH}?token=${await mailboxProofs.issue(openDirectory(env), proof, seconds)}`;
}
