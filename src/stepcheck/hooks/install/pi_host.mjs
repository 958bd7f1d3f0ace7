// Stands in for Pi, so that `stepcheck doctor` can try the extension. See proof.py.
import { readFileSync } from "node:fs";

const { hook_event_name: type, session_id, transcript_path, cwd } = JSON.parse(readFileSync(0, "utf8"));
const answer = {};
try {
  const handlers = new Map();
  (await import(process.argv[2])).default({ on: (name, handler) => handlers.set(name, handler) });
  const sessionManager = { getSessionId: () => session_id, getSessionFile: () => transcript_path };
  const event = { type, outcome: "completed", entries: [] };
  const result = await handlers.get(type)(event, { cwd, sessionManager });
  if (result?.continue) answer.send_back = result.entries[0].content;
} catch (error) {
  answer.fault = String(error);
}
console.log(JSON.stringify(answer));
