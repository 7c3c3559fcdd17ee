export const PRIORITIES = ["low", "normal", "high", "urgent"] as const;
export const STATUSES = ["open", "in_progress", "closed"] as const;

export type Document = { id: string; title: string; team: string; updated: string; body: string };

export type Ticket = {
  id: string;
  title: string;
  description: string;
  priority: (typeof PRIORITIES)[number];
  status: (typeof STATUSES)[number];
};

export const DOCUMENTS: readonly Document[] = [
  {
    id: "doc-1",
    title: "Onboarding checklist",
    team: "people",
    updated: "2026-09-14",
    body: "On your first day, collect your laptop, enrol a security key and join your team's channel. In the first week, read the incident response runbook and ship one small change. Request access to production with a ticket.",
  },
  {
    id: "doc-2",
    title: "Incident response runbook",
    team: "platform",
    updated: "2026-11-02",
    body: "Declare an incident when customers are affected for more than five minutes. The engineer on call leads, and posts an update every half hour. Roll back first and investigate afterwards. Write the review within three working days.",
  },
  {
    id: "doc-3",
    title: "Refund policy",
    team: "support",
    updated: "2026-08-21",
    body: "Customers can have a full refund within 30 days of an invoice. Support may refund up to 500 EUR; a larger refund needs approval from finance. Money goes back to the original payment method within ten working days.",
  },
  {
    id: "doc-4",
    title: "Release process",
    team: "platform",
    updated: "2026-10-09",
    body: "Every merge deploys to staging. A release reaches 5% of production for an hour, then the rest if the error rate holds. Database migrations ship one release before the code that needs them. Nothing deploys after 15:00 on a Friday.",
  },
  {
    id: "doc-5",
    title: "Travel and expenses policy",
    team: "finance",
    updated: "2026-06-30",
    body: "Take the train for journeys under five hours. Hotels are covered up to 180 EUR a night and meals up to 60 EUR a day. Submit receipts within 30 days. Anything above these limits needs your manager's approval beforehand.",
  },
  {
    id: "doc-6",
    title: "Product roadmap, first quarter",
    team: "product",
    updated: "2026-12-01",
    body: "Three goals: single sign-on for every plan, invoice exports that finish within a minute, and search that tolerates typing mistakes. The mobile redesign moves to the second quarter.",
  },
];

export const TICKETS: readonly Ticket[] = [
  {
    id: "ticket-101",
    title: "Invoice export times out for large accounts",
    description: "Exports of more than 10,000 invoices stop after 60 seconds with no file.",
    priority: "high",
    status: "in_progress",
  },
  {
    id: "ticket-102",
    title: "Refund is shown twice on the billing page",
    description: "The customer was refunded once, but the history lists two rows.",
    priority: "normal",
    status: "open",
  },
  {
    id: "ticket-103",
    title: "Staging certificate expires this week",
    description: "Automatic renewal has failed since the DNS records moved.",
    priority: "urgent",
    status: "open",
  },
  {
    id: "ticket-104",
    title: "Broken link in the onboarding checklist",
    description: "The link to the security key guide pointed at the old wiki.",
    priority: "low",
    status: "closed",
  },
];
