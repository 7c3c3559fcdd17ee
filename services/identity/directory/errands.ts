import { eq } from "drizzle-orm";
import type { IdentityService } from "#contracts/identity";
import { user } from "./auth-schema.ts";
import type { Directory } from "./database.ts";
import { errands } from "./schema.ts";

export async function listErrands(directory: Directory, userId: string): ReturnType<IdentityService["listErrands"]> {
  return directory
    .select({ id: errands.id, errand: errands.errand, account: { user: user.id, email: user.email, name: user.name } })
    .from(errands)
    .innerJoin(user, eq(user.id, errands.userId))
    .where(eq(errands.userId, userId))
    .orderBy(errands.id);
}

export async function finishErrand(directory: Directory, id: number): Promise<void> {
  await directory.delete(errands).where(eq(errands.id, id));
}
