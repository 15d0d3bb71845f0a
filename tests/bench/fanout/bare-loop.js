/** The floor: Pi children that share everything, save nothing and check nothing, eight at a time. */
export async function bareLoop(agent, modelRuntime, count, modelName) {
  const cwd = process.cwd();
  const settingsManager = agent.SettingsManager.inMemory();
  const resourceLoader = new agent.DefaultResourceLoader({
    cwd,
    agentDir: agent.getAgentDir(),
    settingsManager,
  });
  await resourceLoader.reload();
  for (const { name, config } of resourceLoader.getExtensions().runtime.pendingProviderRegistrations) {
    modelRuntime.registerProvider(name, config);
  }
  const model = modelRuntime.getModel(...modelName.split("/"));
  const shared = { cwd, model, modelRuntime, settingsManager, resourceLoader, tools: ["read", "grep", "find", "ls"] };
  const results = [];
  let next = 0;

  async function work() {
    for (let item = next++; item < Number(count); item = next++) {
      const { session } = await agent.createAgentSession({
        ...shared,
        sessionManager: agent.SessionManager.inMemory(),
      });
      await session.prompt(`Look at item-${item}.`);
      results[item] = session.getLastAssistantText();
      session.dispose();
    }
  }
  await Promise.all(Array.from({ length: 8 }, work));
  return results;
}
