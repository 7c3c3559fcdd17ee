import type { TableName } from "#store/rows";
import type { Services } from "../context.ts";

export function announceChanges(_services: Services, _tables: Set<TableName>): void {}
