// Serves a run's page on loopback, read-only, at an address that nobody can guess.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { journalPath } from "../../../runtime/journal/journal.ts";
import { isLocked } from "../../../runtime/journal/lock.ts";
import { readRun } from "../../../runtime/run.ts";
import { reasonOf } from "../../project/files.ts";
import type { Project } from "../../project/project.ts";
import { runPage } from "../../render/plan/page/run-page.ts";

const REDRAW_MS = 5000;
const HEADERS = {
  "cache-control": "no-cache, private",
  // A link in a report must not carry the address away.
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cross-origin-resource-policy": "same-origin",
};

export async function serveLivePage(project: Project, runId: string): Promise<{ url: string; server: Server }> {
  const dir = join(project.store, runId);
  const path = Buffer.from(`/${randomBytes(24).toString("base64url")}/`);
  let latest: { tag: string; html: Promise<string> } | undefined;

  /** A page elsewhere can point its own name at this address, and would then send that name as the host. */
  function isAllowed({ headers: { host }, url = "", socket }: IncomingMessage): boolean {
    const asked = Buffer.from(url.replace(/\?.*/s, ""));
    const isLocal = ["127.0.0.1", "localhost"].some((name) => host === `${name}:${socket.localPort}`);
    return isLocal && asked.length === path.length && timingSafeEqual(asked, path);
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (!isAllowed(request)) return response.writeHead(403, HEADERS).end();
    if (request.method !== "GET" && request.method !== "HEAD")
      return response.writeHead(405, { allow: "GET, HEAD" }).end();
    // The bars of running agents grow even while the journal does not.
    const moment = (await isLocked(dir)) ? Math.floor(Date.now() / REDRAW_MS) : "ended";
    const tag = `"${statSync(journalPath(dir)).size}-${moment}"`;
    if (request.headers["if-none-match"] === tag) return response.writeHead(304, { ...HEADERS, etag: tag }).end();
    if (latest?.tag !== tag) {
      latest = { tag, html: readRun(project.store, runId).then((stored) => runPage(stored, { live: true })) };
    }
    const html = await latest.html;
    return response.writeHead(200, { ...HEADERS, etag: tag, "content-type": "text/html; charset=utf-8" }).end(html);
  }

  const server = createServer((request, response) => {
    respond(request, response).catch((error) => {
      response.writeHead(500, { ...HEADERS, "content-type": "text/plain; charset=utf-8" }).end(reasonOf(error));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`, server };
}
