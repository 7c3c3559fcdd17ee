import { z } from "zod";
import { MemorySettings, Settings } from "../settings.ts";
import { Nothing, type Operation } from "./operation.ts";

export const settingsOperations = {
  "settings.get": {
    method: "GET",
    path: "/settings",
    summary: "Decision memory, rate limits, trusted keys and the discovery schedule",
    role: "admin",
    input: Nothing,
    output: Settings.extend({ version: z.int() }),
  },
  "settings.update": {
    method: "PATCH",
    path: "/settings",
    summary: "Change the settings given. A list is replaced whole",
    role: "admin",
    input: Settings.extend({ memory: MemorySettings.partial(), baseVersion: z.int() }).partial(),
    output: Settings.extend({ version: z.int() }),
  },
} as const satisfies Record<string, Operation>;
