import { type CreatedOrganisation, type NewOrganisation, OPERATOR_PATH } from "#contracts/operator";
import { ApiError, reach } from "./api.ts";

export interface Operator {
  createOrganisation(organisation: NewOrganisation): Promise<CreatedOrganisation>;
  /** A token for the admin API, or null once the user is no member. */
  issueToken(request: { workspace: string; user: string; lifetimeSeconds: number }): Promise<string | null>;
}

/** A client of the operator's routes. `token` is the gateway's `OPERATOR_TOKEN`. */
export function createOperator({ url, token }: { url: string; token: string }): Operator {
  const post = (path: string, body: object): Promise<Response> =>
    reach(new URL(OPERATOR_PATH + path, url), {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });

  async function read<Body>(response: Response): Promise<Body> {
    if (!response.ok) throw await ApiError.from(response);
    return (await response.json()) as Body;
  }

  return {
    createOrganisation: async (organisation) => read(await post("/organisations", organisation)),
    async issueToken(request) {
      const response = await post("/tokens", request);
      return response.status === 404 ? null : (await read<{ token: string }>(response)).token;
    },
  };
}
