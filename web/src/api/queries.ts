import { QueryClient, useQuery } from "@tanstack/react-query";
import { ApiError, getJson } from "./client";
import type { Session } from "./schema.gen";

export const queryClient = new QueryClient({
  defaultOptions: {
    mutations: { networkMode: "always" },
    queries: {
      // The server is often on this machine, where the browser's idea of being offline says nothing.
      networkMode: "always",
      refetchOnWindowFocus: false,
      retry: (failures, error) => failures < 1 && error instanceof ApiError && error.isPassing,
    },
  },
});

export function useSession(): Session | undefined {
  return useQuery({
    queryKey: ["session"],
    queryFn: ({ signal }) => getJson<Session>("/session", { signal }),
    staleTime: 60_000,
  }).data;
}
