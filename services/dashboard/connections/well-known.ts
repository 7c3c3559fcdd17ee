export interface WellKnown {
  name: string;
  title: string;
  about: string;
  url: string;
  /** For a server that registers no clients by itself. */
  ownToken?: true;
}

export const WELL_KNOWN: WellKnown[] = [
  {
    name: "github",
    title: "GitHub",
    about: "Repositories, issues and pull requests",
    url: "https://api.githubcopilot.com/mcp/",
    ownToken: true,
  },
  { name: "linear", title: "Linear", about: "Issues and projects", url: "https://mcp.linear.app/mcp" },
  { name: "notion", title: "Notion", about: "Pages and databases", url: "https://mcp.notion.com/mcp" },
  { name: "atlassian", title: "Atlassian", about: "Jira and Confluence", url: "https://mcp.atlassian.com/v1/mcp" },
  { name: "sentry", title: "Sentry", about: "Errors and traces", url: "https://mcp.sentry.dev/mcp" },
  { name: "stripe", title: "Stripe", about: "Payments and customers", url: "https://mcp.stripe.com" },
];
