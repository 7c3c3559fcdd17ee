import { HTTPException } from "hono/http-exception";
import { oauthError } from "./error.ts";

const FORM = "application/x-www-form-urlencoded";

export async function readForm(request: Request): Promise<URLSearchParams> {
  if (!request.headers.get("content-type")?.toLowerCase().startsWith(FORM)) {
    throw new HTTPException(400, { res: oauthError("invalid_request", `The body must be ${FORM}.`) });
  }
  return new URLSearchParams(new TextDecoder().decode(await request.arrayBuffer()));
}
