/** The `projectId` for a link to a run. Two projects may hold the same run id, but most servers have only one. */
export function projectInLink(projectId: string, projects: readonly string[] | undefined): string | undefined {
  return projectId === "default" && (projects?.length ?? 1) <= 1 ? undefined : projectId;
}
