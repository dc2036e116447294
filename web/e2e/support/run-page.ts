import { expect, type Locator, type Page } from "@playwright/test";
import type { Server } from "./server";
import { spanId, Trace } from "./spans";

export function rows(page: Page): Locator {
  return page.locator("[role=treegrid] [role=row][data-span-id]");
}

export function row(page: Page, id: number): Locator {
  return page.locator(`[role=treegrid] [data-span-id="${spanId(id)}"]`);
}

export function inspector(page: Page): Locator {
  return page.locator('[aria-label="Span inspector"]');
}

export function freshness(page: Page): Locator {
  return page.locator(".freshness");
}

export function figure(page: Page, label: string): Locator {
  return page.locator(".run-figures > div", { has: page.locator("dt", { hasText: label }) }).locator("dd");
}

export function announcements(page: Page): Locator {
  return page.getByRole("log", { name: "Announcements" }).locator("p");
}

/** The mounted rows' labels, indented by level. */
export async function expectOutline(page: Page, lines: readonly string[]): Promise<void> {
  const read = (elements: Element[]): string[] =>
    elements.map(
      (element) => "  ".repeat(Number(element.ariaLevel) - 1) + element.querySelector(".row-label")?.textContent,
    );
  await expect.poll(() => rows(page).evaluateAll(read)).toEqual(lines);
}

export function scrollTreeTo(page: Page, top: number): Promise<void> {
  return page.locator(".tree-scroller").evaluate((scroller, to) => scroller.scrollTo(0, to), top);
}

/** Asks as an agent would, and returns the approval's id. */
export async function requestApproval(server: Server, trace: Trace, span: number): Promise<string> {
  const id = crypto.randomUUID();
  const action = { order_id: "ord_7Q2M", amount_cents: 24_900 };
  await server.post(`/api/v1/control/runs/${trace.id}/approvals`, {
    id,
    spanId: spanId(span),
    tool: "payments.refund",
    prompt: "Refund $249.00?",
    action,
  });
  return id;
}

/** A support agent with sub-agents, retries and one failing tool. With `live`, its last steps have not ended. */
export async function sendRefundRun(server: Server, live = false): Promise<Trace> {
  const trace = new Trace(Date.now() - 57_000);
  const [sonnet, haiku] = ["claude-sonnet-4-5", "claude-haiku-4-5"];
  const until = (end: number): number | null => (live ? null : end);
  const parcel = { parcel: "1Z999AA1" };
  await server.send([
    trace.agent("support-refund", {
      id: 1,
      start: 0,
      end: until(56_000),
      attributes: { "gen_ai.conversation.id": "ticket-48213" },
    }),
    trace.model(sonnet, {
      id: 2,
      parent: 1,
      start: 400,
      end: 4200,
      tokens: [10_100, 400],
      input: "My grinder arrived cracked. I would like a refund.",
      output: "Check the order and the policy",
    }),
    trace.agent("order-lookup", { id: 3, parent: 1, start: 4300, end: 23_500 }),
    trace.model(haiku, { id: 4, parent: 3, start: 4400, end: 6200, tokens: [3700, 200], output: "Look up the order" }),
    trace.tool("orders.get", {
      id: 5,
      parent: 3,
      start: 6300,
      end: 7080,
      input: { order: "ord_7Q2M" },
      output: { total: "$249.00" },
    }),
    trace.tool("carrier.track", { id: 6, parent: 3, start: 7300, end: 9400, input: parcel, error: "503 Unavailable" }),
    trace.tool("carrier.track", { id: 7, parent: 3, start: 12_600, end: 18_600, input: parcel, error: "Timed out" }),
    trace.tool("carrier.track", {
      id: 8,
      parent: 3,
      start: 19_600,
      end: 21_200,
      input: parcel,
      output: "Damage scan found",
    }),
    trace.model(haiku, {
      id: 9,
      parent: 3,
      start: 21_300,
      end: 23_500,
      tokens: [5200, 200],
      output: "Carrier confirms damage",
    }),
    trace.span("policies", {
      id: 10,
      parent: 1,
      start: 4300,
      end: 8700,
      attributes: { "gen_ai.operation.name": "retrieval" },
    }),
    trace.model(sonnet, {
      id: 11,
      parent: 1,
      start: 23_600,
      end: 29_000,
      tokens: [12_400, 500],
      output: "Refund in full, then reply",
    }),
    trace.agent("payments", { id: 12, parent: 1, start: 29_200, end: until(55_000) }),
    trace.tool("payments.refund", {
      id: 13,
      parent: 12,
      start: 33_000,
      end: until(46_000),
      input: { amount: "$249.00" },
    }),
    trace.model(sonnet, {
      id: 14,
      parent: 12,
      start: 47_000,
      end: until(55_000),
      tokens: live ? undefined : [900, 80],
      output: live ? undefined : "Your refund is on its way",
    }),
  ]);
  return trace;
}

/** A running root with `count` tools under it, `step-2` and so on, each starting at its id in milliseconds. */
export async function sendWideRun(server: Server, count: number): Promise<Trace> {
  const trace = new Trace();
  const steps = Array.from({ length: count }, (_, index) =>
    trace.tool(`step-${index + 2}`, { id: index + 2, parent: 1 }),
  );
  await server.send([trace.agent("batch", { id: 1, start: 0, end: null }), ...steps]);
  return trace;
}
