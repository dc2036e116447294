// A refund agent on the Vercel AI SDK. Each line of input is one run, and each refund waits for approval.

import { createInterface } from "node:readline";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { connect, RunStopped, run } from "runtower";
import { controlled, finalText, withApproval, withLiveText } from "runtower/vercel-ai";
import { z } from "zod";

connect({ service: "tea-shop" });

const issue_refund = tool({
  description: "Refund an order.",
  inputSchema: z.object({ order_id: z.string(), amount_yen: z.number() }),
  execute({ order_id, amount_yen }) {
    console.log(`Refunding ${amount_yen} yen for ${order_id}`);
    return `Refunded ${order_id}`;
  },
});
const approval = { prompt: "Refund this order?", expiresInSeconds: Number(process.env.APPROVAL_SECONDS ?? 300) };

/** @param {string} question */
async function answer(question) {
  const result = streamText({
    model: withLiveText(openai.chat("gpt-4.1")),
    system: "You issue refunds for a tea shop.",
    prompt: question,
    tools: withApproval({ issue_refund }, approval),
    stopWhen: stepCountIs(5),
    ...controlled("refund_agent"),
  });
  console.log("Answer:", await finalText(result));
}

for await (const question of createInterface({ input: process.stdin })) {
  try {
    await run("refund request", () => answer(question), { retry: true });
  } catch (error) {
    console.log(error instanceof RunStopped ? "Stopped" : `Failed: ${error}`);
  }
}
