import type { Operation } from "#contracts/api/operation";
import { OPERATIONS } from "#contracts/api/operations";
import type { RuntimeOperation } from "#contracts/runtime";
import type { MemberRow } from "#store/rows";

/** A message that is no route of the admin API is open to any member, and its handler checks the rest. */
export function mayPerform({ role }: MemberRow, name: RuntimeOperation): boolean {
  const operation: Operation | undefined = Reflect.get(OPERATIONS, name);
  if (role === "admin" || operation?.role !== "admin") return true;
  return role === "auditor" && operation.method === "GET";
}
