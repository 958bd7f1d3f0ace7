// Written by `stepcheck install pi`, which replaces any edits.
// It passes ticks and stops to `stepcheck hook pi`, and never throws or hangs.
import { execFile } from "node:child_process";

const HOOK = $HOOK;
const MAY_TICK_A_BOX = /\[x|x\]|x\\\\\]|[✓✔]\]/i;

function runHook(payload) {
  return new Promise((resolve) => {
    const [program, ...words] = HOOK.command;
    const options = { timeout: HOOK.seconds * 1000, killSignal: "SIGKILL", windowsHide: true };
    const child = execFile(program, words, options, (_, printed) => resolve(printed));
    child.stdin.on("error", () => {}); // it may exit without reading
    child.stdin.end(JSON.stringify(payload));
  }).then(JSON.parse);
}

// Pi has written the session's file by the time of either event.
async function ask(event, { cwd, sessionManager, ui }, calls) {
  const answer = await runHook({
    hook_event_name: event.type,
    session_id: sessionManager.getSessionId(),
    transcript_path: sessionManager.getSessionFile(),
    cwd,
    calls,
  });
  if (answer.systemMessage) ui.notify(answer.systemMessage, "warning");
  const content = answer.reason ?? answer.hookSpecificOutput?.additionalContext;
  if (!content) return undefined;
  const remark = { type: "custom_message", customType: "stepcheck", content, display: true };
  return { entries: [...event.entries, remark], ...(answer.reason && { continue: true }) };
}

async function afterTools(event, context) {
  const answered = new Set(event.toolResults.map((result) => result.toolCallId));
  const calls = event.message.content
    .filter((part) => answered.has(part.id) && MAY_TICK_A_BOX.test(JSON.stringify(part.arguments)))
    .map((part) => ({ tool_use_id: part.id, tool_name: part.name }));
  return calls.length ? ask(event, context, calls) : undefined;
}

async function atStop(event, context) {
  return event.outcome === "completed" ? ask(event, context) : undefined;
}

export default function stepcheck(pi) {
  pi.on("turn_end", (event, context) => afterTools(event, context).catch(() => {}));
  pi.on("agent_before_settle", (event, context) => atStop(event, context).catch(() => {}));
}
