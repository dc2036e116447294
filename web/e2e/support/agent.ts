import { expect, type Locator, type Page, type Route } from "@playwright/test";
import type { AgentCommand, ApprovalAnswer, Decision, LeaseAnswer, RunSnapshot } from "../../src/api/schema.gen";
import type { Server } from "./server";
import { spanId, Trace } from "./spans";

interface Ask {
  readonly prompt?: string;
  readonly tool?: string;
  /** JSON text, so that it can hold what a JavaScript value cannot. */
  readonly action?: string;
  readonly expiresInSeconds?: number;
}

/** An agent in the middle of a tool call, played through the public control endpoints. */
export class Agent {
  readonly trace = new Trace();
  private readonly process = crypto.randomUUID();

  private constructor(private readonly server: Server) {}

  static async start(server: Server): Promise<Agent> {
    const agent = new Agent(server);
    await server.send([
      agent.trace.agent("support", { id: 1, end: null }),
      agent.trace.tool("payments.refund", { id: 2, parent: 1, end: null }),
    ]);
    return agent;
  }

  get page(): string {
    return `/runs/${this.trace.id}`;
  }

  async ask({ action = '{"order_id":"ord_7Q2M","amount_cents":24900}', ...rest }: Ask = {}): Promise<string> {
    const id = crypto.randomUUID();
    const fields = JSON.stringify({
      id,
      spanId: spanId(2),
      tool: "payments.refund",
      prompt: "Refund $249.00?",
      ...rest,
    });
    const body = `${fields.slice(0, -1)},"action":${action}}`;
    await this.server.fetch(`/api/v1/control/runs/${this.trace.id}/approvals`, { method: "POST", body });
    return id;
  }

  /** Waits for the outcome, which marks it delivered. */
  async outcome(id: string): Promise<ApprovalAnswer> {
    return this.server.get(`/control/runs/${this.trace.id}/approvals/${id}?wait=60`);
  }

  /** Holds a lease until a command comes, and returns once the server has it. Calling the result takes the command. */
  async attach(can: "stoppable" | "retryable"): Promise<() => Promise<AgentCommand>> {
    const lease = async (body: object): Promise<LeaseAnswer> => {
      const init = { method: "PUT", body: JSON.stringify({ [can]: [this.trace.id], ...body }) };
      return (await this.server.fetch(`/api/v1/control/leases/${this.process}`, init)).json();
    };
    await lease({});
    const waiting = (async () => {
      for (;;) {
        const [command] = (await lease({ waitSeconds: 30 })).commands;
        if (command !== undefined) return command;
      }
    })();
    // In a test that sends no command, this ends with the server.
    waiting.catch(() => {});
    return async () => {
      const command = await waiting;
      await lease({ received: [{ runId: command.runId, commandId: command.commandId }] });
      return command;
    };
  }

  /** Replaces the lease with one that takes no command. The request stays open, as that is what keeps a lease alive. */
  async offer(can: "stoppable" | "retryable" | undefined): Promise<void> {
    const body = JSON.stringify({ ...(can && { [can]: [this.trace.id] }), waitSeconds: 30 });
    this.server.fetch(`/api/v1/control/leases/${this.process}`, { method: "PUT", body }).catch(() => {});
    await expect
      .poll(async () => (await this.snapshot()).run.capabilities)
      .toMatchObject({ canStop: can === "stoppable", canRetry: can === "retryable" });
  }

  async end(how: "completed" | "failed" | "stopped"): Promise<void> {
    const attributes = { "runtower.stopped": how === "stopped" || undefined };
    await this.server.send([
      this.trace.tool("payments.refund", { id: 2, parent: 1 }),
      this.trace.agent("support", { id: 1, end: 5000, attributes, error: how === "failed" ? "Gave up" : undefined }),
    ]);
  }

  snapshot(): Promise<RunSnapshot> {
    return this.server.get(`/agent-runs/${this.trace.id}`);
  }

  /** Another operator's decision. */
  async decideElsewhere(id: string, decision: Decision): Promise<void> {
    const command = { decision, idempotencyKey: crypto.randomUUID(), expectedApprovalVersion: 1 };
    await this.server.post(`/api/v1/agent-runs/${this.trace.id}/approvals/${id}/decision`, command);
  }
}

export function cards(page: Page): Locator {
  return page.getByRole("group", { name: "Approval" });
}

export function banner(card: Locator): Locator {
  return card.locator(".approval-banner > b");
}

export function message(card: Locator): Locator {
  return card.locator(".approval-message");
}

export async function decide(card: Locator, button: "Approve" | "Deny"): Promise<void> {
  await card.getByRole("button", { name: button, exact: true }).click();
  await card.getByRole("button", { name: /^Confirm/ }).click();
}

export const COMMANDS = /\/(decision|stop|retry)(\?|$)/;

/** Keeps the page's commands from the server. Calling the result lets the one that was sent go on. */
export async function holdCommand(page: Page): Promise<() => Promise<void>> {
  const held: Route[] = [];
  await page.route(COMMANDS, (route) => void held.push(route));
  return async () => {
    await expect.poll(() => held.length).toBe(1);
    await held[0].continue();
    await held[0].request().response();
  };
}
