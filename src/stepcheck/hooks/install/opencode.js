// Written by `stepcheck install opencode`, which replaces any edits.
// It passes ticks and stops to `stepcheck hook opencode`, and never throws or hangs.
import { spawn } from "node:child_process";

const HOOK = $HOOK;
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

function mayTick(tool, args) {
  return tool === "todowrite" || MAY_TICK_A_BOX.test(JSON.stringify(args));
}

// `fetchMessages` gives a session's messages, in the shape of either version.
function connect(directory, fetchMessages) {
  const settled = new Map(); // by session, the last message that the hook has stored
  const idOf = (message) => message?.info?.id ?? message?.id ?? "";

  async function ask(moment) {
    const all = await attempt(API_SECONDS, () => fetchMessages(moment.sessionID));
    if (!all) return {};
    const send = (skipped) => runHook({
      ...moment,
      cwd: directory,
      messages: all.slice(skipped),
      after: idOf(all[skipped - 1]),
    });
    const last = settled.get(moment.sessionID);
    let answer = await send(all.findIndex((message) => idOf(message) === last) + 1);
    if (answer.resend) answer = await send(0);
    settled.set(moment.sessionID, answer.settled);
    return { ...answer, all };
  }

  return {
    afterTool: async (call) => (await ask({ event: "tool.execute.after", ...call })).context,
    atStop: (sessionID) => ask({ event: "session.idle", sessionID }),
    forget: (sessionID) => settled.delete(sessionID),
  };
}

// OpenCode 1 calls this.
async function server({ client, directory }) {
  const messages = async (id) => (await client.session.messages({ path: { id } })).data;
  const hook = connect(directory, messages);

  async function afterTool({ tool, sessionID, callID, args }, output) {
    if (!mayTick(tool, args) || typeof output.output !== "string") return;
    const result = { output: output.output, metadata: output.metadata };
    const context = await hook.afterTool({ sessionID, tool, callID, args, result });
    if (context) output.output += `\n${context}`;
  }

  async function onEvent({ event }) {
    if (event.type === "session.deleted") hook.forget(event.properties.info.id);
    if (event.type !== "session.idle") return;
    const id = event.properties.sessionID;
    const { send_back: text, warning, all } = await hook.atStop(id);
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
}

// OpenCode 2 calls this, once for each folder that its service works in.
async function setup({ location: { directory }, session, tool, event }) {
  const messages = async (sessionID) => {
    const isOurs = (await session.get({ sessionID })).location.directory === directory;
    return isOurs ? session.context({ sessionID }) : undefined;
  };
  const hook = connect(directory, messages);

  async function afterTool(call) {
    const { tool, sessionID, id: callID, input: args, result: given } = call;
    if (call.status !== "completed" || !mayTick(tool, args)) return;
    const parts = given.content ?? [];
    const content = typeof parts === "string" ? [{ type: "text", text: parts }] : parts;
    const output = content.map((part) => part.text ?? "").join("\n");
    const result = { output, metadata: given.metadata };
    const text = await hook.afterTool({ sessionID, tool, callID, args, result });
    if (text) call.result = { ...given, content: [...content, { type: "text", text }] };
  }

  async function onEvent({ type, data }) {
    if (type === "session.deleted") hook.forget(data.sessionID);
    if (type !== "session.execution.succeeded") return;
    const { sessionID } = data;
    const { send_back: text } = await hook.atStop(sessionID);
    if (text) await attempt(API_SECONDS, () => session.synthetic({ sessionID, text }));
  }

  const unloaded = new AbortController();
  async function listen() {
    for await (const one of event.subscribe({ signal: unloaded.signal })) {
      onEvent(one).catch(() => {}); // not awaited, since other sessions' events come this way too
    }
  }

  await tool.hook("execute.after", (call) => afterTool(call).catch(() => {}));
  listen().catch(() => {});
  return () => unloaded.abort();
}

export default { id: "stepcheck", server, setup };
