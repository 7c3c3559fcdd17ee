import { z } from "zod";

// Between the driver and a bridge: a GET lists the methods, and a POST to a method's path calls it, in ProtoJSON.

/** The name of the call's gRPC status. Absent when the bridge did not make the call. */
export const STATUS_HEADER = "grpc-status-name";

export const Methods = z.object({
  methods: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      inputSchema: z.record(z.string(), z.unknown()),
      annotations: z.object({ readOnlyHint: z.boolean() }).optional(),
      binding: z.object({ path: z.string().regex(/^\/[\w.]+\/\w+$/) }),
    }),
  ),
  skipped: z.array(z.object({ name: z.string(), reason: z.string() })),
});
export type Methods = z.infer<typeof Methods>;
