// usage: viewer.mjs CHROMIUM PAGE <STEPS
//
// Opens a page in Chromium and carries out a JSON list of steps, each [action, ...arguments].
// Prints, as JSON, what the steps that look at the page saw, and the page's errors and requests.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

// Unlike import, require heeds NODE_PATH.
const puppeteer = createRequire(import.meta.url)("puppeteer-core");

/** Runs in the page before its own script: keeps the text that each canvas last drew. */
function watchCanvases() {
  const { clearRect, fillText } = CanvasRenderingContext2D.prototype;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...area) {
      this.canvas.drawn = [];
      clearRect.apply(this, area);
    },
    fillText(text, x, y) {
      this.canvas.drawn.push({ text, x, y });
      fillText.call(this, text, x, y);
    },
  });
}

/** Runs in the page: what a user would see. */
function look() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) =>
    all(selector)
      .filter((node) => node.checkVisibility())
      .map((node) => node.textContent);
  const drawn = (id) =>
    (document.querySelector(`#${id} canvas`)?.drawn ?? []).map(({ text }) => text);
  const rows = (id) =>
    all(`#${id} tbody tr`)
      .filter((row) => row.checkVisibility())
      .map((row) => [...row.cells].map((cell) => cell.textContent));
  const isCut = (node) =>
    node.checkVisibility() &&
    (node.scrollWidth > node.clientWidth + 1 ||
      node.getBoundingClientRect().right > document.documentElement.clientWidth);
  return {
    title: texts("#title")[0],
    total: texts("#total")[0],
    matches: texts("#matches")[0],
    chips: texts(".chip"),
    warnings: texts("#warnings li"),
    tooltip: texts("#tooltip > *"),
    table: rows("functions"),
    subject: texts("#subject")[0],
    zoomed: texts("#zoomed")[0],
    lines: rows("lines"),
    notes: texts("#lines .note"),
    waits: all("#waits article").map((article) => article.innerText.split(/\n+/)),
    colours: texts("#colours span"),
    cut: all("html, nav, .bar, .caption, .legend, #total")
      .filter(isCut)
      .map((node) => node.id || node.className || node.tagName),
    address: location.hash,
    callers: drawn("callers"),
    flame: drawn("flame"),
    timeline: drawn("timeline"),
    background: getComputedStyle(document.body).backgroundColor,
  };
}

/** Runs in an SVG: the boxes that are shown, and what its controls say. */
function lookAtPicture() {
  const shown = [...document.querySelectorAll("g")].filter((g) => g.style.display !== "none");
  return {
    boxes: shown.map((g) => ({
      name: g.firstChild.textContent.split("\n")[0],
      label: g.querySelector("text")?.textContent,
      width: g.querySelector("rect").width.baseVal.value,
      fill: g.querySelector("rect").getAttribute("fill"),
    })),
    status: document.querySelector("output")?.textContent,
    scripts: document.querySelectorAll("script").length,
  };
}

/** Runs in the page: where a canvas last drew some text, in the window's coordinates. */
function locate(id, text) {
  const canvas = document.querySelector(`#${id} canvas`);
  canvas.scrollIntoView({ block: "nearest" });
  const { left, top } = canvas.getBoundingClientRect();
  const { x, y } = canvas.drawn.findLast((entry) => entry.text === text);
  return [left + x + 0.5, top + y];
}

/** Runs in the page: some steps through its history, or to an address within it. */
function go(target) {
  return new Promise((done) => {
    addEventListener("popstate", () => done(), { once: true });
    if (typeof target === "number") history.go(target);
    else if ((location.hash || "#") === target) done();
    else location.hash = target;
  });
}

/** Runs in speedscope's page: what its Export button saves. */
async function exportFromSpeedscope() {
  const saved = new Promise((done) => (URL.createObjectURL = done));
  HTMLAnchorElement.prototype.click = () => {};
  [...document.querySelectorAll("div")]
    .findLast((div) => div.textContent.endsWith("Export"))
    .click();
  return JSON.parse(await (await saved).text());
}

function actionsOn(page) {
  const find = (id, text) => page.evaluate(locate, id, text);
  return {
    look: () => page.evaluate(look),
    lookAtPicture: () => page.evaluate(lookAtPicture),
    open: (path, hash = "") => open(page, pathToFileURL(path).href + hash),
    reload: async () => void (await page.reload(), await loaded(page)),
    go: (target) => page.evaluate(go, target),
    evaluate: (expression) => page.evaluate(expression),
    async loadInSpeedscope(path) {
      await (await page.waitForSelector("input[type=file]")).uploadFile(path);
      await page.waitForFunction(() => document.title.endsWith(" - speedscope"));
    },
    async speedscope(path) {
      await page.reload();
      await this.loadInSpeedscope(path);
      await painted(page);
      return page.evaluate(exportFromSpeedscope);
    },
    screenshot: async (path) => void (await page.screenshot({ path })),
    resize: (width, height) => page.setViewport({ width, height }),
    click: (selector) => page.click(selector),
    focus: (selector) => page.focus(selector),
    select: async (selector, value) => void (await page.select(selector, value)),
    type: (text) => page.keyboard.type(text),
    async press(...keys) {
      for (const key of keys) await page.keyboard.down(key);
      for (const key of keys) await page.keyboard.up(key);
    },
    hoverText: async (id, text) => page.mouse.move(...(await find(id, text))),
    async hoverCrossing(id, column, row) {
      const [[x], [, y]] = [await find(id, column), await find(id, row)];
      await page.mouse.move(x, y);
    },
    async clickText(id, text, key) {
      if (key) await page.keyboard.down(key);
      await page.mouse.click(...(await find(id, text)));
      if (key) await page.keyboard.up(key);
    },
    tapText: async (id, text) => void (await page.touchscreen.tap(...(await find(id, text)))),
    async dragText(id, from, to) {
      await page.mouse.move(...(await find(id, from)));
      await page.mouse.down();
      await page.mouse.move(...(await find(id, to)), { steps: 3 });
      await page.mouse.up();
    },
  };
}

function painted(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

function loaded(page) {
  return page.waitForFunction(() => document.title !== "bpfthr" || !document.body?.ariaBusy);
}

async function open(page, url) {
  await page.goto(url);
  await loaded(page);
}

async function visit(page, url, steps) {
  const report = { seen: [], errors: [], requests: [] };
  page.on("pageerror", (error) => report.errors.push(String(error)));
  page.on("console", (message) => report.errors.push(message.text()));
  page.on(
    "request",
    (request) => request.isNavigationRequest() || report.requests.push(request.url()),
  );
  await page.evaluateOnNewDocument(watchCanvases);
  await open(page, url);
  const actions = actionsOn(page);
  for (const [action, ...values] of steps) {
    await painted(page);
    const seen = await actions[action](...values);
    if (seen !== undefined) report.seen.push(seen);
  }
  return report;
}

const [executablePath, path] = process.argv.slice(2);
const browser = await puppeteer.launch({
  executablePath,
  pipe: true,
  timeout: 0,
  defaultViewport: { width: 1280, height: 800 },
  // Chromium's sandbox refuses to run as root. No name resolves, so nothing leaves the machine.
  args: [
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    "--host-resolver-rules=MAP * ~NOTFOUND",
  ],
});
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(100_000);
  console.log(
    JSON.stringify(await visit(page, pathToFileURL(path).href, JSON.parse(readFileSync(0)))),
  );
} finally {
  await browser.close();
}
