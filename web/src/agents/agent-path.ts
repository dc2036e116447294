/** The same for the page and, under `/api/v1`, for its figures. */
export function agentPath(agentId: string): string {
  return `/agents/${encodeURIComponent(agentId)}`;
}
