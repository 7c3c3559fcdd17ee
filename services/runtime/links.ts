import type { Env } from "./env.ts";

export function approvalLink(env: Env, approval: string): string {
  return `${env.PUBLIC_URL}/approvals/${approval}`;
}

export function signInLink(env: Env, connection: string): string {
  return `${env.PUBLIC_URL}/connect/${connection}`;
}
