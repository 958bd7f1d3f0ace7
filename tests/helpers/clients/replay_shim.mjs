// Plays the steps on standard input to an OpenCode plug-in, and prints what it did.
import { readFileSync, rmSync } from "node:fs";
import { pathToFileURL } from "node:url";

const plugin = (await import(pathToFileURL(process.argv[2]))).default;
const seen = { outputs: [], prompts: [], toasts: [], fetches: 0 };
let step;
const client = {
  session: {
    async messages() {
      seen.fetches += 1;
      if (!step.messages) throw new Error("the server is down");
      return { data: step.messages };
    },
    promptAsync: async (request) => seen.prompts.push(request),
  },
  tui: { showToast: async ({ body }) => seen.toasts.push(body) },
};
const hooks = await plugin.server({ client, directory: process.cwd() });
for (step of JSON.parse(readFileSync(0, "utf8"))) {
  const { input, output, event } = step.payload;
  if (step.remove) rmSync(step.remove, { recursive: true });
  await hooks[step.hook]?.(input ?? { event }, output);
  if (step.hook === "tool.execute.after") seen.outputs.push(output.output);
}
console.log(JSON.stringify(seen));
