// What the worker site's scripts share: sentences, storage, requests, and the step from one page to the next.
const crowdjury = {};
(() => {
  const RETRY_MS = 1500;
  const SLOW_MS = 600;
  const WEEK_MS = 7 * 86_400_000;

  // The sentences are in status.html. `detail` is one that the market sent.
  crowdjury.sentence = (name) => document.getElementById("sentences").content.getElementById(name).cloneNode(true);
  crowdjury.say = (name, detail = "") => {
    const status = document.getElementById("status");
    if (!status || status.dataset.said === name + detail) return; // or a screen reader would repeat it
    status.dataset.said = name + detail;
    status.hidden = !name;
    status.replaceChildren(...(name ? [crowdjury.sentence(name)] : []));
    status.querySelector("slot")?.replaceWith(detail);
  };

  // Storage is shared between tabs and kept apart for each worker. If it is full or switched off, memory serves.
  const script = document.currentScript;
  const prefix = `crowdjury:${script.dataset.worker}:`;
  const memory = new Map();
  const quietly = (act) => { try { return act(); } catch { return null; } };
  const storedNames = () => quietly(() => Object.keys(localStorage)) ?? [];
  const stored = (name) => quietly(() => JSON.parse(localStorage.getItem(name)));
  const ownKey = (name) => name?.startsWith(prefix) && name.slice(prefix.length);
  crowdjury.storage = {
    keys: () => [...memory.keys(), ...storedNames().map(ownKey).filter(Boolean)],
    get: (key) => memory.get(key) ?? stored(prefix + key)?.value,
    set(key, value, lifetime = WEEK_MS) {
      try {
        localStorage.setItem(prefix + key, JSON.stringify({ until: Date.now() + lifetime, value }));
        memory.delete(key);
      } catch {
        this.remove(key); // an older value must not come back after a reload
        memory.set(key, value);
      }
    },
    remove(key) {
      memory.delete(key);
      quietly(() => localStorage.removeItem(prefix + key));
    },
    whenAnotherTabWrites: (listener) => addEventListener("storage", ({ key }) => ownKey(key) && listener(ownKey(key))),
  };
  for (const name of storedNames()) {
    if (name.startsWith("crowdjury:") && stored(name)?.until < Date.now()) localStorage.removeItem(name);
  }

  // Returns the market's reply, or null if there was none. A tunnel's or a hotspot's error page is none.
  crowdjury.request = async (url, body, seconds = 10) => {
    try {
      const signal = AbortSignal.timeout(1000 * seconds);
      const reply = await fetch(url, { method: body ? "POST" : "GET", body, signal });
      if (!reply.headers.has("X-Crowdjury") || reply.status === 429) return null;
      return { status: reply.status, url: reply.url, text: await reply.text() };
    } catch {
      return null;
    }
  };
  crowdjury.parse = (reply) => new DOMParser().parseFromString(reply.text, "text/html");
  crowdjury.reachable = async () => Boolean(await crowdjury.request("/reachable"));

  // Waits before another try, but no longer than until the connection is back or `wake` is called.
  const sleepers = new Set();
  crowdjury.wake = () => sleepers.forEach((resume) => resume());
  crowdjury.pause = () => new Promise((resolve) => {
    const resume = () => resolve(sleepers.delete(resume));
    sleepers.add(resume);
    setTimeout(resume, RETRY_MS);
  });
  addEventListener("online", crowdjury.wake);

  // Calls `notify` if `work` takes long enough for a person to wonder.
  crowdjury.ifSlow = (work, notify) => {
    const timer = setTimeout(notify, SLOW_MS);
    return work.finally(() => clearTimeout(timer));
  };

  // Opens a page without leaving this one, since a navigation that fails would end on the browser's error page.
  // Only for requests that are safe to repeat. `waiting` names what to say while the market does not answer.
  let latestStep;
  crowdjury.go = async (url, { body, waiting = "waiting", keepHistory = false } = {}) => {
    const step = (latestStep = {});
    let reply;
    while (!(reply = await crowdjury.ifSlow(crowdjury.request(url, body), () => crowdjury.say(waiting)))) {
      if (step === latestStep) crowdjury.say(waiting);
      await crowdjury.pause();
      if (step !== latestStep) return;
    }
    if (step !== latestStep) return;
    const next = crowdjury.parse(reply);
    // Someone else may have signed in meanwhile, or the market may have been upgraded.
    const sameScript = next.querySelector("script[data-worker]")?.outerHTML === script.outerHTML;
    if (reply.status === 200 && !sameScript) return location.replace(reply.url);
    if (reply.status === 200) history[keepHistory ? "pushState" : "replaceState"](null, "", reply.url);
    document.title = next.title;
    Object.assign(document.documentElement, { lang: next.documentElement.lang, dir: next.dir });
    document.body.replaceWith(next.body);
    for (const parsed of document.body.querySelectorAll("script[src]")) { // a parsed script never runs
      parsed.replaceWith(Object.assign(document.createElement("script"), { src: parsed.src }));
    }
    scrollTo(0, 0);
    shown = location.pathname + location.search;
    dispatchEvent(new Event("crowdjury:page"));
  };
  let shown = location.pathname + location.search;
  addEventListener("popstate", () => shown === location.pathname + location.search || location.reload());
  addEventListener("DOMContentLoaded", () => dispatchEvent(new Event("crowdjury:page")));

  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.hasAttribute("data-step")) return;
    event.preventDefault();
    const body = new URLSearchParams(new FormData(form));
    crowdjury.go(form.action, { body, keepHistory: form.dataset.step === "push" });
  });
})();
