import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import { useRead, useWorkspace } from "../data/workspace.ts";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, Notice } from "../ui/states.tsx";
import { AccountCard } from "./account.tsx";

export default function AccountPage(): ReactNode {
  const { connection = "" } = useParams();
  const { isAdmin, me } = useWorkspace();
  const accounts = useRead("accounts.list", {});
  const account = accounts.data?.find((one) => one.connection === connection);
  return (
    <Page
      title={account ? `Connect ${account.displayName}` : "Connect an account"}
      about={`For ${me.email}. Your agents act with your own rights there, and never hold the credential.`}
      back={["/connect?tab=accounts", "Your accounts"]}
    >
      <Loaded query={accounts}>
        {() =>
          account ? (
            <>
              {account.state === "connected" && (
                <Notice tone="good">
                  <p>
                    You are connected. Have your agent try again
                    {isAdmin && (
                      <>
                        , or <Link href={`/connections/${connection}`}>review its tools</Link>
                      </>
                    )}
                    .
                  </p>
                </Notice>
              )}
              <AccountCard account={account} />
            </>
          ) : (
            <div className="card">
              <Empty title="There is no account for you to connect here">
                This connection uses the workspace's credential, or is not open to you.{" "}
                {isAdmin ? (
                  <Link href={`/connections/${encodeURIComponent(connection)}?tab=credentials`}>
                    Check its credentials.
                  </Link>
                ) : (
                  "Ask an admin to check it."
                )}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
