import { and, eq, inArray, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Account } from "#contracts/identity";
import { randomId } from "#sealing/hash";
import { MAX_PASSWORD_CHARS, MIN_PASSWORD_CHARS } from "../limits.ts";
import { account, oauthConsent, user } from "./auth-schema.ts";
import type { Directory } from "./database.ts";
import { endpoints, organisations, workspaces } from "./schema.ts";
import { findWorkspace } from "./workspaces.ts";

export interface Member {
  workspace: string;
  user: string;
}

export interface Membership {
  endpoint: string;
  organisation: string;
  environment: string;
}

const NewMember = z.object({
  workspace: z.string(),
  email: z.string().trim().toLowerCase().pipe(z.email()),
  name: z.string(),
  password: z.string().min(MIN_PASSWORD_CHARS).max(MAX_PASSWORD_CHARS).optional(),
});
export type NewMember = z.input<typeof NewMember>;

export async function addMember(directory: Directory, request: NewMember): Promise<Account> {
  const parsed = NewMember.safeParse(request);
  if (!parsed.success) throw new Error(`Cannot add the member:\n${z.prettifyError(parsed.error)}`);
  const { workspace, email, name, password } = parsed.data;
  if (!(await findWorkspace(directory, workspace))) throw new Error(`There is no workspace ${workspace}.`);

  const { hashPassword } = await import("better-auth/crypto");
  const stamps = { createdAt: new Date(), updatedAt: new Date() };
  const userId = sql`(select ${user.id} from ${user} where ${user.email} = ${email})`;
  const credential =
    password === undefined
      ? []
      : [
          // Keyed by the user, so that an existing password is never replaced.
          directory
            .insert(account)
            .values({
              id: userId,
              userId,
              accountId: userId,
              providerId: "credential",
              password: await hashPassword(password),
              ...stamps,
            })
            .onConflictDoNothing(),
        ];
  await directory.batch([
    directory
      .insert(user)
      .values({ id: randomId("usr"), email, name, emailVerified: false, ...stamps })
      .onConflictDoNothing(),
    directory
      .insert(endpoints)
      .values({ id: randomId("ep"), userId, workspaceId: workspace })
      .onConflictDoNothing(),
    ...credential,
  ]);
  const added = await directory
    .select({ user: user.id, email: user.email, name: user.name, endpoint: endpoints.id })
    .from(user)
    .innerJoin(endpoints, eq(endpoints.userId, user.id))
    .where(and(eq(user.email, email), eq(endpoints.workspaceId, workspace)))
    .get();
  if (!added) throw new Error("The member was removed while being added.");
  return added;
}

export async function removeMember(directory: Directory, member: Member): Promise<void> {
  const endpoint = directory.select({ id: endpoints.id }).from(endpoints).where(isMember(member));
  await directory.batch([
    directory.delete(oauthConsent).where(inArray(oauthConsent.referenceId, endpoint)),
    directory.delete(endpoints).where(isMember(member)),
  ]);
}

export async function findEndpoint(directory: Directory, member: Member): Promise<string | null> {
  const found = await directory.select({ id: endpoints.id }).from(endpoints).where(isMember(member)).get();
  return found?.id ?? null;
}

export async function endpointExists(directory: Directory, id: string): Promise<boolean> {
  return (await directory.$count(endpoints, eq(endpoints.id, id))) > 0;
}

export function listMemberships(directory: Directory, userId: string): Promise<Membership[]> {
  return directory
    .select({ endpoint: endpoints.id, organisation: organisations.name, environment: workspaces.environment })
    .from(endpoints)
    .innerJoin(workspaces, eq(workspaces.id, endpoints.workspaceId))
    .innerJoin(organisations, eq(organisations.id, workspaces.organisationId))
    .where(eq(endpoints.userId, userId))
    .orderBy(organisations.name, workspaces.environment);
}

function isMember(member: Member): SQL | undefined {
  return and(eq(endpoints.userId, member.user), eq(endpoints.workspaceId, member.workspace));
}
