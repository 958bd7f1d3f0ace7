// Stands in for both versions of OpenCode, so that `stepcheck doctor` can try the plug-in.
// See proof.py.
import { readFileSync } from "node:fs";

const { cwd: directory, messages, messages_2 } = JSON.parse(readFileSync(0, "utf8"));
const told = {};
let fault;

async function asVersion1({ server }, sessionID) {
  const session = {
    messages: async () => ({ data: messages }),
    promptAsync: async ({ body }) => (told[1] = body.parts[0].text),
  };
  const hooks = await server({ client: { session }, directory });
  await hooks.event({ event: { type: "session.idle", properties: { sessionID } } });
}

async function asVersion2({ setup }, sessionID) {
  const location = { directory };
  const session = {
    get: async () => ({ location }),
    context: async () => messages_2,
    synthetic: async ({ text }) => (told[2] = text),
  };
  async function* subscribe() {
    yield { type: "session.execution.succeeded", data: { sessionID } };
  }
  await setup({ location, session, tool: { hook: async () => {} }, event: { subscribe } });
}

try {
  const plugin = (await import(process.argv[2])).default;
  if (!plugin?.id) throw new Error("the plug-in has no default export with an id");
  await asVersion1(plugin, "doctor-1");
  await asVersion2(plugin, "doctor-2");
} catch (error) {
  fault = String(error);
}
// Version 2 does not wait for a plug-in's work on an event, so that is over only when all is.
process.once("beforeExit", () => {
  const missed = [1, 2].filter((version) => !told[version]).join(" and ");
  if (missed) fault ??= `it gave no send-back as a plug-in of OpenCode ${missed}`;
  console.log(JSON.stringify(fault ? { fault } : { send_back: told[2] }));
});
