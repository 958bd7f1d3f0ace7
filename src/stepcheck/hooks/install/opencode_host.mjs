// Stands in for OpenCode, so that `stepcheck doctor` can try the plug-in. See proof.py.
import { readFileSync } from "node:fs";

const { sessionID, cwd: directory, messages } = JSON.parse(readFileSync(0, "utf8"));
const answer = {};
try {
  const [plugin] = Object.values(await import(process.argv[2]));
  const session = {
    messages: async () => ({ data: messages }),
    promptAsync: async ({ body }) => (answer.send_back = body.parts[0].text),
  };
  const hooks = await plugin({ client: { session }, directory });
  await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
} catch (error) {
  answer.fault = String(error);
}
console.log(JSON.stringify(answer));
