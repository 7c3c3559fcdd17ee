import type { Driver } from "../driver.ts";
import { invoke } from "./invoke.ts";
import { list } from "./list.ts";
import { isInvocation } from "./wire.ts";

/** MCP over Streamable HTTP. The SDK's client rounds large integers and resends calls, so this speaks the wire itself. */
export const mcpDriver: Driver = {
  protocol: "mcp",

  locate({ transport, url, command, bridge }) {
    if (bridge !== null)
      return { field: "bridge", problem: "Bridges are not supported. Give the server's public URL." };
    if (url === null && command === null) return { field: "url", problem: "An MCP connection needs the server's URL." };
    if (transport !== "streamable_http") {
      return { field: "transport", problem: `The ${transport} transport is not supported. Use streamable_http.` };
    }
    return url === null ? { field: "url", problem: "An MCP connection needs the server's URL." } : { url };
  },

  isInvocation,
  list,
  invoke,
};
