// Keeps subagents in the foreground while OpenCode 2 runs an agent step. One in the background
// would be suspended when the step ends, and resumed unwatched when the shared service next starts.
export default {
  id: "stepcheck.step",
  async setup({ tool }) {
    await tool.hook("execute.before", (call) => {
      if (call.tool !== "subagent" || !call.input?.background) return;
      call.input = { ...call.input, background: false };
    });
  },
};
