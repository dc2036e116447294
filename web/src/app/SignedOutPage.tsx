import { useMutation, useQuery } from "@tanstack/react-query";
import { LockKeyhole } from "lucide-react";
import { type ReactElement, useState } from "react";
import { errorMessage, getJson } from "../api/client";
import type { SignInMethods } from "../api/schema.gen";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { EmptyState } from "../ui/EmptyState";
import { Field } from "../ui/Field";
import { signInWithToken, startWithProvider } from "./sign-in";
import { useTitle } from "./title";

export function SignedOutPage({ problem }: { problem: string | undefined }): ReactElement | null {
  useTitle("Sign in");
  const [token, setToken] = useState("");
  const methods = useQuery({ queryKey: ["sign-in"], queryFn: () => getJson<SignInMethods>("/sign-in") });
  const attempt = useMutation({ mutationFn: (signIn: () => Promise<void>) => signIn() });
  if (methods.isPending) return null;
  const provider = methods.data?.provider;
  const shown = attempt.error ? `You were not signed in: ${errorMessage(attempt.error)}` : problem;
  return (
    <EmptyState icon={LockKeyhole} title="Sign in to Runtower" level={1}>
      {shown !== undefined && (
        <p role="alert" className="form-problem">
          {shown}
        </p>
      )}
      {provider ? (
        <Button variant="primary" className="sign-in-provider" onClick={() => attempt.mutate(startWithProvider)}>
          Continue with {provider}
        </Button>
      ) : (
        <>
          <p>Runs can hold private data, so reading them needs a sign-in. On the machine where Runtower runs, enter:</p>
          <div className="command-line">
            <code>runtower open</code>
            <CopyButton text="runtower open" label="Copy the command" />
          </div>
        </>
      )}
      <form
        className="sign-in-token"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(() => signInWithToken(token.trim()));
        }}
      >
        <Field label="Or use a token" type="password" required value={token} onChange={setToken} />
        <Button type="submit">Sign in</Button>
      </form>
    </EmptyState>
  );
}
