// The suite runs this once for each scenario. The test that started the suite plays it against its mesh.
const { POSTERN_PLAYER, MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const body = JSON.stringify({ scenario, url: process.argv[2], context: JSON.parse(context) });
await fetch(POSTERN_PLAYER, { method: "POST", body });
