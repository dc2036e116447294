import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactElement, useState } from "react";
import { getJson, request } from "../api/client";
import type { Session, Token, TokenPage } from "../api/schema.gen";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Choice";
import { type DataColumn, DataTable } from "../ui/DataTable";
import { formatTime, visibleText } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { FormDialog } from "./FormDialog";
import { NewTokenDialog } from "./NewTokenDialog";
import { daysFromNow, roleLabel } from "./terms";

export function TokensPanel({ session }: { session: Session }): ReactElement {
  const [open, setOpen] = useState<"new" | Token>();
  const list = useInfiniteQuery({
    queryKey: ["tokens"],
    initialPageParam: "",
    queryFn: ({ pageParam, signal }) => getJson<TokenPage>("/tokens", { query: { cursor: pageParam }, signal }),
    getNextPageParam: (page) => page.nextCursor,
  });
  const tokens = list.data?.pages.flatMap((page) => page.items);
  const close = (): void => {
    setOpen(undefined);
    void list.refetch();
  };
  const columns: DataColumn<Token>[] = [
    { name: "Name", cell: (token) => <span title={token.id}>{visibleText(token.name)}</span> },
    { name: "Role", isText: true, width: 160, cell: roleLabel },
    { name: "Projects", isText: true, width: 140, cell: (token) => token.projects?.join(", ") ?? "All" },
    {
      name: "From",
      isText: true,
      width: 160,
      cell: (token) => `${token.isSignIn ? "Signed in with " : ""}${visibleText(token.createdBy)}`,
    },
    {
      name: "Expires",
      isText: true,
      width: 150,
      cell: ({ expiresAt }) => (expiresAt ? formatTime(expiresAt) : "Never"),
    },
    {
      name: "Action",
      width: 96,
      cell: (token) => (
        <Button aria-label={`Revoke ${token.name}`} onClick={() => setOpen(token)}>
          Revoke
        </Button>
      ),
    },
  ];
  const create = (
    <Button variant="primary" icon={Plus} onClick={() => setOpen("new")}>
      New token
    </Button>
  );
  return (
    <Panel title="Tokens" note="And the people who are signed in" tools={create}>
      {list.error && <LoadFailure what="The tokens" error={list.error} onRetry={list.refetch} />}
      {tokens?.length === 0 && <p className="panel-foot">None yet. Give each agent and each person their own.</p>}
      {tokens?.[0] && <DataTable label="Tokens" rows={tokens} rowKey={(token) => token.id} columns={columns} />}
      {list.hasNextPage && (
        <p className="panel-foot">
          <Button onClick={() => list.fetchNextPage()}>Show more</Button>
        </p>
      )}
      {open === "new" ? (
        <NewTokenDialog session={session} onClose={close} />
      ) : (
        open && <RevokeDialog token={open} onClose={close} />
      )}
    </Panel>
  );
}

function RevokeDialog({ token, onClose }: { token: Token; onClose: () => void }): ReactElement {
  const [when, setWhen] = useState<"now" | "day" | "week">("now");
  const path = `/tokens/${encodeURIComponent(token.id)}`;
  const revoke = useMutation({
    mutationFn: () =>
      when === "now"
        ? request(path, { method: "DELETE" })
        : request(`${path}/expiry`, { method: "PUT", body: { expiresAt: daysFromNow(when === "day" ? 1 : 7) } }),
    onSuccess: onClose,
  });
  return (
    <FormDialog title={`Revoke ${visibleText(token.name)}`} verb="Revoke" action={revoke} onClose={onClose}>
      <p>It stops working, and its open streams end. Choose a later time to replace it first.</p>
      <Choice
        label="When"
        options={{ now: "Now", day: "In a day", week: "In a week" }}
        value={when}
        onChange={setWhen}
      />
    </FormDialog>
  );
}
