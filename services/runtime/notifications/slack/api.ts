import { z } from "zod";
import type { Services } from "../../context.ts";
import { type Failed, jsonOf, post } from "../../integrations/post.ts";

const TIMEOUT_MS = 10_000;

const Declined = z.object({ ok: z.literal(false), error: z.string().regex(/^\w{1,64}$/) });
const Accepted = z.object({ ok: z.literal(true) });

/** One Web API method. Every method takes a form, and only some take JSON. */
export async function callSlack<Answer extends object>(
  services: Services,
  botToken: string | undefined,
  method: string,
  fields: Record<string, string>,
  expected: z.ZodType<Answer>,
): Promise<Answer | (Failed & { code?: string })> {
  const answer = await post(services, {
    url: `${services.env.SLACK_API_URL}/${method}`,
    headers: { authorization: `Bearer ${botToken}`, "content-type": "application/x-www-form-urlencoded" },
    body: new URLSearchParams(fields).toString(),
    timeoutMs: TIMEOUT_MS,
  });
  if ("problem" in answer) return answer;
  const body = jsonOf(answer.text);
  const code = Declined.safeParse(body).data?.error;
  if (code) return { problem: `Slack answered ${code} to ${method}.`, code };
  const accepted = Accepted.safeParse(body).success ? expected.safeParse(body).data : undefined;
  return accepted ?? { problem: `Slack's answer to ${method} could not be understood.` };
}
