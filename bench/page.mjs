// The browser half of pages.py: reads one JSON job on standard input and prints one JSON result.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const { chromium } = createRequire(new URL("../web/", import.meta.url))("@playwright/test");

const SERVERS = {
  runtower: {
    row: "[role=treegrid] [role=row][data-span-id]",
    search: (page, text) => page.getByLabel("Search spans").fill(text),
  },
  jaeger: {
    row: ".span-row .span-name",
    async search(page, text) {
      await page.getByPlaceholder("Find...").fill(text);
      await page.locator(".TracePageSearchBar--locateBtn:not([disabled])").click();
    },
  },
};

const job = JSON.parse(readFileSync(0, "utf8"));
const { row, search } = SERVERS[job.server];
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-quic"],
});
const storageState = await signIn();

const percentile = (values, share) => Math.round(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]);

/** What a signed-in browser has stored, without its cache. */
async function signIn() {
  if (!job.signIn) return undefined;
  const page = await browser.newPage();
  await page.goto(job.signIn);
  await page.waitForFunction(() => localStorage.length > 0 && !location.hash);
  const state = await page.context().storageState();
  await page.close();
  return state;
}

/** In the page: when a second without a 200 ms stall began, after the tree's rows first painted. */
function watchTree(selector) {
  window.usableAt = new Promise((resolve) => {
    let isPresent = false;
    let calmSince;
    let last;
    requestAnimationFrame(function frame() {
      const now = performance.now();
      if (isPresent) {
        if (calmSince === undefined || now - last > 200) calmSince = now;
        if (now - calmSince > 1000) return resolve(calmSince);
      }
      isPresent ||= Boolean(document.querySelector(selector)?.textContent);
      last = now;
      requestAnimationFrame(frame);
    });
  });
}

/** In the page: whether a row with this text lies within the viewport. */
function isOnScreen([selector, text]) {
  const top = [...document.querySelectorAll(selector)].find((element) => element.textContent.includes(text))?.getBoundingClientRect().top;
  return top > 0 && top < innerHeight;
}

/** Opens the run with an empty cache. */
async function load(url = job.url, selector = row) {
  const page = await (await browser.newContext({ viewport: { width: 1440, height: 900 }, storageState })).newPage();
  page.setDefaultTimeout(180_000);
  await page.addInitScript(watchTree, selector);
  await page.goto(url, { waitUntil: "commit" });
  return { page, openMs: await page.evaluate(() => window.usableAt) };
}

async function heapMb(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize, backingStorageSize } = await session.send("Runtime.getHeapUsage");
  return Math.round((usedSize + backingStorageSize) / 1e6);
}

/** Medians of three loads, each followed by a search for the one failed span. */
async function open() {
  const loads = [];
  const needle = job.truth.needle.name.split(" ")[1];
  for (let round = 0; round < 3; round++) {
    const { page, openMs } = await load();
    const scriptBytes = await page.evaluate(() =>
      performance.getEntriesByType("resource").filter(({ name }) => name.endsWith(".js")).reduce((sum, entry) => sum + entry.encodedBodySize, 0),
    );
    const heap = await heapMb(page);
    const began = performance.now();
    await search(page, needle);
    await page.waitForFunction(isOnScreen, [row, needle]);
    loads.push({ open_ms: openMs, find_ms: performance.now() - began, heap_mb: heap, script_kb: scriptBytes / 1000 });
    await page.context().close();
  }
  return Object.fromEntries(Object.keys(loads[0]).map((key) => [key, percentile(loads.map((each) => each[key]), 0.5)]));
}

let posted = 0;

/** Posts children of the root. Each starts before the last, so that it shows at the top of the tree. */
async function postSpans(count) {
  const spans = Array.from({ length: count }, () => {
    posted += 1;
    const start = BigInt(job.truth.start_unix_nano) + 999_999n - BigInt(posted);
    return {
      traceId: job.truth.first_trace_id,
      spanId: posted.toString(16).padStart(16, "0"),
      parentSpanId: job.truth.first_root_span_id,
      name: `late_${posted}_arrival`,
      startTimeUnixNano: `${start}`,
      endTimeUnixNano: `${start + 5_000_000n}`,
    };
  });
  const body = JSON.stringify({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  const response = await fetch(job.ingestUrl, { method: "POST", headers: { "content-type": "application/json" }, body });
  if (!response.ok) throw new Error(await response.text());
}

/** From a span's POST until the frame after its row is in the page. */
async function live() {
  const { page } = await load();
  const times = [];
  for (let round = 0; round < 100; round++) {
    await page.evaluate(([selector, text]) => {
      window.shownAt = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
          if (![...document.querySelectorAll(selector)].some((element) => element.textContent.includes(text))) return;
          observer.disconnect();
          requestAnimationFrame(() => resolve(Date.now()));
        });
        observer.observe(document.body, { childList: true, subtree: true, characterData: true });
      });
    }, [row, `late_${posted + 1}_arrival`]);
    const began = Date.now();
    await postSpans(1);
    times.push((await page.evaluate(() => window.shownAt)) - began);
    await sleep(37);
  }
  return { shown_median_ms: percentile(times, 0.5), shown_p95_ms: percentile(times, 0.95) };
}

/** Scrolls for ten seconds while 1,000 spans a second arrive. */
async function scroll() {
  const { page } = await load();
  await page.evaluate(() => {
    window.longTasks = [];
    new PerformanceObserver((list) => window.longTasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" });
  });
  await page.locator(row).nth(5).hover();
  const began = performance.now();
  const send = async () => {
    for (let tick = 0; tick < 100; tick++) {
      await sleep(Math.max(0, began + tick * 100 - performance.now()));
      await postSpans(100);
    }
  };
  const wheel = async () => {
    while (performance.now() - began < 10_000) await Promise.all([page.mouse.wheel(0, 400), sleep(30)]);
  };
  await Promise.all([send(), wheel()]);
  const tasks = await page.evaluate(() => window.longTasks);
  return {
    events_per_s: Math.round((posted * 1000) / (performance.now() - began)),
    tasks_over_50_ms: tasks.length,
    longest_such_task_ms: Math.round(Math.max(0, ...tasks)),
  };
}

/** Opens the run and goes to its last row. */
async function end() {
  const { page, openMs } = await load();
  await page.locator(row).first().click();
  const began = performance.now();
  await page.keyboard.press("End");
  await page.waitForFunction(() => {
    const count = document.querySelector("[role=treegrid]").getAttribute("aria-rowcount");
    const box = document.querySelector(`[role=treegrid] [aria-rowindex="${count}"]`)?.getBoundingClientRect();
    return box && box.top > 0 && box.bottom <= innerHeight;
  });
  return { open_ms: Math.round(openMs), last_row_ms: Math.round(performance.now() - began), heap_mb: await heapMb(page) };
}

/** Medians of three loads of each other page, until it shows its data. */
async function lists() {
  const pages = {
    runs: ["/runs", "a[href*='/runs/']"],
    approvals: ["/approvals", ".empty-state"],
    agents: ["/agents", "a[href*='/agents/']"],
    agent: [`/agents/${job.agent}`, "[role=treeitem]"],
    activity: ["/activity", "a[href*='/agents/']"],
  };
  const result = {};
  for (const [name, [path, selector]] of Object.entries(pages)) {
    const times = [];
    for (let round = 0; round < 3; round++) {
      const { page, openMs } = await load(job.url + path, selector);
      times.push(openMs);
      await page.context().close();
    }
    result[`${name}_in_chromium_ms`] = percentile(times, 0.5);
  }
  const { page } = await load(`${job.url}/search`, "h1");
  const typedAt = performance.now();
  await page.getByLabel("Search names, errors and payloads").fill("timed");
  await page.locator("a.hit").first().waitFor();
  result.search_in_chromium_ms = Math.round(performance.now() - typedAt);
  return result;
}

console.log(JSON.stringify(await { open, live, scroll, end, lists }[job.mode]()));
await browser.close();
