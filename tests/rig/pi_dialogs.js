// An extension for Pi. It asks before a file is written, and gives the model a tool that opens each kind of dialog.
export default function (pi) {
  pi.on("tool_call", async (event, context) => {
    if (event.toolName === "write" && !(await context.ui.confirm("Write this file?", event.input.path))) {
      return { block: true, reason: "The user declined" };
    }
  });
  pi.registerTool({
    name: "ask",
    label: "Ask",
    description: "Ask the user",
    parameters: { type: "object", properties: { how: { type: "string" }, title: { type: "string" } } },
    async execute(id, { how, title, options, timeout }, ...rest) {
      // The place of the context among the arguments differs between versions.
      const { ui } = rest.find((each) => each?.ui);
      const answer = await ui[how](title, options, { timeout });
      return { content: [{ type: "text", text: `The user said: ${answer}` }], details: {} };
    },
  });
}
