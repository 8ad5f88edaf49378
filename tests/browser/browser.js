// One headless Chromium with one tab, driven through its DevTools pipe.
// $CHROMIUM names the program.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const FLAGS = [
  "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic",
  "--no-first-run", "--disable-background-networking", "--disable-component-update",
  "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND",
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];
const PATIENCE_MS = 120000;
const SHIFT = 8;

export class Browser {
  /** Console messages, exceptions, dialogs, and requests for other than the page. */
  complaints = [];
  #waiting = new Map();
  #lastId = 0;
  #home = mkdtempSync(resolve("chromium-"));
  #process;
  #session;
  #url;
  #onLoad;

  static async launch(width = 1400, height = 800) {
    const browser = new Browser();
    await browser.#start();
    await browser.send("Emulation.setDeviceMetricsOverride",
      { width, height, deviceScaleFactor: 1, mobile: false });
    return browser;
  }

  async #start() {
    this.#process = spawn(process.env.CHROMIUM, [...FLAGS, `--user-data-dir=${this.#home}`, "about:blank"],
      { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
    this.#process.on("exit", () => {
      for (const answer of this.#waiting.values()) answer({ error: { message: "Chromium ended" } });
    });
    let unread = "";
    this.#process.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unread + text).split("\0");
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    const { targetId } = await this.send("Target.createTarget", { url: "about:blank" });
    this.#session = (await this.send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"]) await this.send(`${domain}.enable`);
    await this.send("Emulation.setFocusEmulationEnabled", { enabled: true });
  }

  #receive(message) {
    const { id, method, params } = message;
    if (id) this.#waiting.get(id)?.(message);
    else if (method === "Page.loadEventFired") this.#onLoad?.();
    else if (/consoleAPICalled|exceptionThrown|entryAdded|DialogOpening/.test(method) ||
        (method === "Network.requestWillBeSent" && params.request.url !== this.#url))
      this.complaints.push(`${method} ${JSON.stringify(params)}`);
  }

  async send(method, params = {}) {
    const id = ++this.#lastId;
    this.#process.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`);
    const { result, error } = await new Promise((answer) => {
      this.#waiting.set(id, answer);
      setTimeout(answer, PATIENCE_MS, { error: { message: "no answer" } }).unref();
    });
    this.#waiting.delete(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  /** Load it afresh, even if only the fragment differs. */
  async open(file, fragment = "") {
    const url = pathToFileURL(file).href;
    for (const next of url === this.#url ? ["about:blank", url] : [url]) {
      const loaded = new Promise((done) => { this.#onLoad = done; });
      this.#url = next;
      await this.send("Page.navigate", { url: next + (next === url ? fragment : "") });
      await loaded;
    }
  }

  /** Run `action` in the page, with copies of `values`. */
  async run(action, ...values) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression: `(${action})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(`${exceptionDetails.exception.description} for ${values}`);
    return result.value;
  }

  text(selector) {
    return this.run((s) => document.querySelector(s).textContent, selector);
  }

  /** The text of each cell of the tables in `selector`, by row. */
  rows(selector) {
    return this.run((s) => [...document.querySelectorAll(`${s} tbody tr`)].map(
      (row) => [...row.cells].map((cell) => cell.textContent)), selector);
  }

  /** A point in the first match that holds `text`: a part of its width, and pixels down. */
  pointIn(selector, text = "", across = 0.5, down = 8) {
    return this.run((s, wanted, part, pixels) => {
      const element = [...document.querySelectorAll(s)].find((e) => e.textContent.includes(wanted));
      element.scrollIntoView({ block: "nearest" });
      const box = element.getBoundingClientRect();
      return { x: box.left + box.width * part, y: box.top + pixels };
    }, selector, text, across, down);
  }

  async drag(from, to) {
    const steps = [["mousePressed", from], ["mouseMoved", to], ["mouseReleased", to]];
    for (const [type, point] of steps)
      await this.send("Input.dispatchMouseEvent", { type, ...point, button: "left", clickCount: 1 });
  }

  async click(...where) {
    const point = await this.pointIn(...where);
    await this.drag(point, point);
  }

  /** Keys as in KeyboardEvent.key, perhaps after "Shift+". */
  async press(...keys) {
    for (const name of keys) {
      const key = name.replace("Shift+", "");
      await this.send("Input.dispatchKeyEvent", {
        type: "keyDown", key, modifiers: key === name ? 0 : SHIFT, text: key.length === 1 ? key : "",
      });
    }
  }

  focus(selector) {
    return this.run((s) => document.querySelector(s).focus(), selector);
  }

  choose(name, value) {
    return this.run((n, v) => {
      const select = document.querySelector(`select[name="${n}"]`);
      select.value = v;
      select.dispatchEvent(new Event("change"));
    }, name, value);
  }

  async close() {
    if (this.#process.exitCode === null) {
      const ended = once(this.#process, "exit");
      this.#process.stdio[3].write(`${JSON.stringify({ id: 0, method: "Browser.close" })}\0`);
      await ended;
    }
    rmSync(this.#home, { recursive: true, force: true, maxRetries: 10 });
  }
}
