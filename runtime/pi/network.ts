import type { SettingsManager } from "@earendil-works/pi-coding-agent";

/** What `fetch` allows by itself between two pieces of a response. */
const NODE_IDLE_TIMEOUT_MS = 300_000;

/**
 * Pi's command line makes `fetch` honour the proxy variables and its own `httpProxy` and `httpIdleTimeoutMs` settings.
 * Its SDK does not. Like there, this holds for the whole process, so nothing is touched unless one of them is set.
 */
export async function configureNetwork(settings: SettingsManager): Promise<void> {
  const { env } = process;
  const configured = settings.getGlobalSettings().httpProxy?.trim() || undefined;
  const httpProxy = env.http_proxy ?? env.HTTP_PROXY ?? configured;
  const httpsProxy = env.https_proxy ?? env.HTTPS_PROXY ?? configured;
  const idle = settings.getHttpIdleTimeoutMs();
  if (!httpProxy && !httpsProxy && idle === NODE_IDLE_TIMEOUT_MS) return;

  const undici = await import("undici");
  const options = { httpProxy, httpsProxy, allowH2: false, proxyTunnel: true, bodyTimeout: idle, headersTimeout: idle };
  undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent(options));
  // Node's own `fetch` is another version of undici, and does not always understand this one's dispatcher.
  undici.install();
}
