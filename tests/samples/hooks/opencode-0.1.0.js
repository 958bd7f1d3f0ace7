// Written by `stepcheck install opencode`, which replaces any edits.
// It passes ticks and stops to `stepcheck hook opencode`, and never throws or hangs.
import { spawn } from "node:child_process";

const HOOK = {"command": ["stepcheck", "hook", "opencode"], "seconds": 70};
const API_SECONDS = 5;
const MAY_TICK_A_BOX = /\[x|x\]|x\\\\\]/i;

// Gives undefined if the work fails or is late.
function attempt(seconds, work) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, seconds * 1000);
    Promise.resolve()
      .then(work)
      .then(resolve, () => resolve())
      .finally(() => clearTimeout(timer));
  });
}

async function runHook(payload) {
  let child;
  const answer = await attempt(HOOK.seconds, () => new Promise((resolve, reject) => {
    const [program, ...words] = HOOK.command;
    const chunks = [];
    child = spawn(program, words, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    child.on("error", reject);
    child.on("close", () => resolve(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}); // it may exit without reading
    child.stdin.end(JSON.stringify(payload));
  }).then(JSON.parse));
  child?.kill("SIGKILL");
  return answer ?? {};
}

export const Stepcheck = async ({ client, directory }) => {
  const settled = new Map(); // by session, the last message that the hook has stored

  async function history(id) {
    return (await attempt(API_SECONDS, () => client.session.messages({ path: { id } })))?.data;
  }

  async function ask(moment, all) {
    const send = (skipped) => runHook({
      ...moment,
      cwd: directory,
      messages: all.slice(skipped),
      after: all[skipped - 1]?.info.id ?? "",
    });
    const last = settled.get(moment.sessionID);
    let answer = await send(all.findIndex((message) => message.info.id === last) + 1);
    if (answer.resend) answer = await send(0);
    settled.set(moment.sessionID, answer.settled);
    return answer;
  }

  async function afterTool({ tool, sessionID, callID, args }, output) {
    if (tool !== "todowrite" && !MAY_TICK_A_BOX.test(JSON.stringify(args))) return;
    const all = await history(sessionID);
    if (!all || typeof output.output !== "string") return;
    const result = { output: output.output, metadata: output.metadata };
    const moment = { event: "tool.execute.after", sessionID, tool, callID, args, result };
    const { context } = await ask(moment, all);
    if (context) output.output += `\n${context}`;
  }

  async function onEvent({ event }) {
    if (event.type === "session.deleted") settled.delete(event.properties.info.id);
    if (event.type !== "session.idle") return;
    const id = event.properties.sessionID;
    const all = await history(id);
    if (!all) return;
    const { send_back: text, warning } = await ask({ event: event.type, sessionID: id }, all);
    if (text) {
      const { agent, model, variant } = all.findLast(({ info }) => info.role === "user")?.info ?? {};
      const body = { agent, model, variant, parts: [{ type: "text", text, synthetic: true }] };
      await attempt(API_SECONDS, () => client.session.promptAsync({ path: { id }, body }));
    }
    if (warning) {
      const body = { message: warning, variant: "warning" };
      await attempt(API_SECONDS, () => client.tui.showToast({ body }));
    }
  }

  return {
    "tool.execute.after": (input, output) => afterTool(input, output).catch(() => {}),
    event: (input) => onEvent(input).catch(() => {}),
  };
};
