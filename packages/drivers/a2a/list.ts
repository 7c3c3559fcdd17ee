import type { z } from "zod";
import { MAX_TOOLS_PER_CONNECTION } from "#contracts/limits";
import type { DriverContext, Listing } from "../driver.ts";
import { failedListing, Unusable } from "../http/described.ts";
import { type AgentBinding, type AgentCard, bindingOf, fetchCard, Skill } from "./card.ts";

export interface Arguments {
  message: string;
  data?: object;
  files?: { name?: string; mediaType: string; base64: string }[];
  taskId?: string;
  contextId?: string;
}

const INPUT_SCHEMA = {
  type: "object",
  properties: {
    message: { type: "string", description: "What to ask or tell the agent. It may be empty beside data or files" },
    data: { type: "object", description: "Structured input" },
    files: {
      type: "array",
      items: {
        type: "object",
        properties: {
          name: { type: "string" },
          mediaType: { type: "string" },
          base64: { type: "string", pattern: "^[A-Za-z0-9+/]*={0,2}$" },
        },
        required: ["mediaType", "base64"],
        additionalProperties: false,
      },
    },
    taskId: { type: "string", minLength: 1, description: "Only to answer a task that asked for input" },
    contextId: { type: "string", minLength: 1, description: "From an earlier result, to go on with that conversation" },
  },
  required: ["message"],
  additionalProperties: false,
};

export async function list(context: DriverContext): Promise<Listing> {
  try {
    const { card, from } = await fetchCard(context);
    return listSkills(card, bindingOf(card, from, context.endpoint.api_url));
  } catch (error) {
    return failedListing(error, context);
  }
}

function listSkills(card: AgentCard, binding: AgentBinding): Listing {
  const offered = card.skills?.length ? card.skills : [{ id: "message" }];
  if (offered.length > MAX_TOOLS_PER_CONNECTION) {
    throw new Unusable(`The agent card has more than ${MAX_TOOLS_PER_CONNECTION} skills.`);
  }
  const listing: Listing = { capabilities: [], skipped: [], problem: null };
  const skills = offered.flatMap((raw, index) => {
    const { data, error } = Skill.safeParse(raw);
    const reason = `Its ${error?.issues[0]?.path.join(".") || "id"} is missing or malformed.`;
    if (!data) listing.skipped.push({ name: `(skill ${index + 1})`, reason });
    return data ?? [];
  });
  for (const [name, [skill, twin]] of Map.groupBy(skills, ({ id }) => id)) {
    if (skill && !twin) listing.capabilities.push({ kind: "agent", name, definition: define(card, skill, binding) });
    else listing.skipped.push({ name, reason: "More than one skill has this id." });
  }
  return listing;
}

function define(card: AgentCard, skill: z.infer<typeof Skill>, binding: AgentBinding): string {
  const examples = skill.examples?.length ? `For example:\n${skill.examples.map((one) => `- ${one}`).join("\n")}` : "";
  const about = [skill.description || card.description, `A skill of the agent ${card.name}.`, examples];
  const description = about.filter(Boolean).join("\n\n");
  return JSON.stringify({ name: skill.id, title: skill.name, description, inputSchema: INPUT_SCHEMA, binding });
}
