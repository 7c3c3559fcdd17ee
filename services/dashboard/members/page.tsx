import type { ReactNode } from "react";
import { TokenTable } from "../connect/tokens.tsx";
import { useQueryState } from "../data/query.ts";
import { useRead, useWorkspace } from "../data/workspace.ts";
import { ForAdmins } from "../ui/button.tsx";
import { Select } from "../ui/inputs.tsx";
import { Card, Page, Tabs } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Invitations, Invite } from "./invitations.tsx";
import { People } from "./people.tsx";
import { Teams } from "./teams.tsx";

function Tokens(): ReactNode {
  const { api, isAdmin } = useWorkspace();
  const [{ email }, change] = useQueryState();
  const tokens = useRead("memberTokens.list", { email });
  const emails = useRead("members.list", {}).data?.map((member) => member.email) ?? [];
  return (
    <Card
      title="Clients and tokens"
      about="Everything that can call this environment."
      actions={
        <Select
          className="input fit"
          aria-label="Member"
          value={email ?? ""}
          onChange={(event) => change({ email: event.target.value })}
          options={[["", "Any member"], ...emails]}
        />
      }
    >
      <Loaded query={tokens}>
        {(all) => (
          <TokenTable owners tokens={all} revoke={isAdmin ? (id) => api("memberTokens.revoke", { id }) : undefined} />
        )}
      </Loaded>
    </Card>
  );
}

export default function MembersPage(): ReactNode {
  return (
    <Page
      title="Members"
      about="People belong to the organisation. Teams and service accounts belong to this environment."
      actions={
        <ForAdmins>
          <Invite />
        </ForAdmins>
      }
    >
      <Tabs
        tabs={{
          people: [
            "People",
            <>
              <People services={false} />
              <Invitations />
            </>,
          ],
          teams: ["Teams", <Teams />],
          services: ["Service accounts", <People services />],
          tokens: ["Clients", <Tokens />],
        }}
      />
    </Page>
  );
}
