export { NotApproved, type Refusal } from "./approval.js";
export { type ConnectOptions, connect, flush, streamText } from "./connection.js";
export { type GateOptions, requiresApproval } from "./gate.js";
export { type RunOptions, RunStopped, run, stopSignal } from "./run.js";
