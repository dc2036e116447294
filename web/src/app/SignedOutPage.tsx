import { LockKeyhole } from "lucide-react";
import type { ReactElement } from "react";
import { CopyButton } from "../ui/CopyButton";
import { EmptyState } from "../ui/EmptyState";
import { useTitle } from "./title";

export function SignedOutPage({ problem }: { problem: string | undefined }): ReactElement {
  useTitle("Sign in");
  return (
    <EmptyState icon={LockKeyhole} title="Sign in from your terminal" level={1}>
      {problem !== undefined && <p role="alert">{problem}</p>}
      <p>Runs can hold private data, so reading them needs a sign-in. On the machine where Runtower runs, enter:</p>
      <div className="command-line">
        <code>runtower open</code>
        <CopyButton text="runtower open" label="Copy the command" />
      </div>
      <p>The server also prints a sign-in link each time it starts.</p>
    </EmptyState>
  );
}
