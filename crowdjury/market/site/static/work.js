// The page around a task. It keeps drafts, submits the answers until they are acknowledged, and moves on.
(() => {
  const { assignment, seconds } = document.currentScript.dataset; // neither is there in a preview
  const element = (id) => document.getElementById(id);
  const say = (text) => Object.assign(element("status"), { textContent: text, hidden: false });

  // Storage can be full or switched off. Submitting still works then.
  const quietly = (act) => { try { return act(); } catch { return null; } };
  const key = (kind) => `crowdjury:${assignment}:${kind}`;
  const until = Date.now() + 1000 * seconds;
  const stored = (kind) => quietly(() => JSON.parse(localStorage.getItem(key(kind))).value);
  const store = (kind, value) => quietly(() =>
    value ? localStorage.setItem(key(kind), JSON.stringify({ until, value })) : localStorage.removeItem(key(kind)));
  for (const name of quietly(() => Object.keys(localStorage)) ?? []) { // what was typed in HITs that ran out of time
    if (name.startsWith("crowdjury:") && quietly(() => JSON.parse(localStorage[name]).until < Date.now())) {
      localStorage.removeItem(name);
    }
  }

  let sending = false;
  async function submit(fields) {
    if (sending) return;
    sending = true;
    store("answers", fields);
    const body = new URLSearchParams(fields);
    body.set("assignmentId", assignment);
    let reply;
    for (;;) {
      const options = { method: "POST", body, signal: AbortSignal.timeout(30_000) };
      reply = await fetch("/mturk/externalSubmit", options).catch(() => null);
      if (reply && reply.status < 500 && reply.status !== 429) break;
      say("No connection. Your answers are kept, and will be sent as soon as it is back. Please leave this page open.");
      await new Promise((resume) => setTimeout(resume, 1500));
    }
    store("answers", null);
    if (reply.ok) {
      store("draft", null);
      element("last").checked ? location.replace("/?notice=saved") : element("next").submit();
    } else {
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      say(`Not submitted. ${page.getElementById("message")?.textContent ?? `The server answered ${reply.status}.`}`);
      sending = false;
    }
  }

  addEventListener("message", (event) => {
    // Our own origin is the relay page, which a requester's site may have put in a frame within its frame.
    const fromTask = event.source === element("task")?.contentWindow || event.origin === location.origin;
    const message = fromTask && event.data?.crowdjury;
    if (message?.submit && !assignment) say("This is a preview, so nothing was submitted. Accept the HIT first.");
    if (!message || !assignment) return;
    if (message.ready) event.source.postMessage({ crowdjury: { restore: stored("draft") ?? {} } }, "*");
    if (message.draft && !sending) store("draft", message.draft);
    if (message.submit) submit(message.submit);
  });

  addEventListener("DOMContentLoaded", () => {
    if (!assignment) return;
    element("task").focus();
    element("task").addEventListener("load", () => element("task").contentWindow.focus());
    element("last").addEventListener("change", () => element("task").contentWindow.focus());
    if (stored("answers")) submit(stored("answers"));
  });
})();
