// Submitted answers wait in storage, where every tab sees them, until the market has stored or refused them.
//
// An entry has the assignment's `id`, the `fields` to post, and the `draft` that they were made from. While it waits,
// the worker may correct it: it is `held` from their first change until they submit again. Once it is `sent` the
// market may have it, and stored answers never change, so the task is locked until that is known. In the end only its
// `outcome` is left, for other tabs to read.
(() => {
  const { storage, request } = crowdjury;
  const PREFIX = "answers:";
  const OUTCOME_MS = 3_600_000;
  const SLOWEST_BYTES_A_SECOND = 5000;
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  const stored = (task) => storage.get(PREFIX + task);
  const waiting = (task) => (stored(task)?.fields ? stored(task) : undefined);
  const announce = (task, news) => dispatchEvent(new CustomEvent("crowdjury:outbox", { detail: { task, ...news } }));

  function change(task, changes) {
    if (waiting(task)) storage.set(PREFIX + task, { ...waiting(task), ...changes });
    announce(task, {});
  }

  // Returns what went wrong, or nothing.
  async function attempt(task) {
    // Asking first costs little, and keeps the answers open to correction for as long as the market is out of reach.
    if (!(await crowdjury.reachable())) return { trouble: "offline" };
    const entry = waiting(task);
    if (!entry || (entry.held && !entry.sent)) return;
    const body = new URLSearchParams(entry.fields);
    body.set("assignmentId", entry.id);
    change(task, { sent: true });
    const seconds = 10 + String(body).length / SLOWEST_BYTES_A_SECOND;
    const started = Date.now();
    const reply = await request("/mturk/externalSubmit", body, seconds);
    if (!reply) {
      const mayStillArrive = Date.now() - started > 1000 * (seconds - 1);
      const receipt = !mayStillArrive && (await request(`/receipts/${entry.id}`));
      if (receipt?.status === 404) change(task, { sent: false });
      return { trouble: "offline" };
    }
    const message = crowdjury.parse(reply).getElementById("message")?.textContent ?? "";
    if (reply.status === 401 || reply.status >= 500) { // they can sign in again, and a full disk can be cleared
      change(task, { sent: entry.sent });
      return { trouble: "delayed", message };
    }
    if (same(waiting(task)?.fields, entry.fields)) {
      storage.set(PREFIX + task, { outcome: { saved: reply.status === 200, message } }, OUTCOME_MS);
    }
  }

  const delivering = new Set();
  async function deliver(task) {
    if (delivering.has(task)) return crowdjury.wake();
    delivering.add(task);
    let problem;
    for (let entry; (entry = waiting(task)); ) {
      if (entry.held && !entry.sent) {
        await crowdjury.pause();
        continue;
      }
      problem = await crowdjury.ifSlow(attempt(task), () => problem || announce(task, { trouble: "slow" }));
      if (!problem) continue;
      announce(task, problem);
      if (waiting(task)) await crowdjury.pause();
    }
    delivering.delete(task);
    const outcome = stored(task)?.outcome;
    if (outcome?.saved) storage.remove(`draft:${task}`);
    announce(task, { outcome });
  }

  crowdjury.outbox = {
    waiting,
    submit(task, id, fields, draft) {
      const earlier = waiting(task);
      if (earlier?.sent && same(earlier.draft, draft)) return; // a double click
      storage.set(PREFIX + task, { id, fields, draft, sent: earlier?.sent });
      announce(task, {});
      deliver(task);
    },
    edit(task, draft) {
      if (waiting(task)) change(task, { held: !same(waiting(task).draft, draft) });
    },
    withdraw: (task) => storage.remove(PREFIX + task),
  };

  // Whichever page is open sends what is waiting, so that closing the task's own tab loses nothing.
  function follow(task) {
    if (!waiting(task)) return crowdjury.wake();
    announce(task, {});
    if (!delivering.has(task)) deliver(task);
  }
  const ifAnswers = (handle) => (key) => key.startsWith(PREFIX) && handle(key.slice(PREFIX.length));
  storage.whenAnotherTabWrites(ifAnswers((task) => {
    follow(task);
    // The other tab may have finished before this one heard that it had begun.
    const outcome = !delivering.has(task) && stored(task)?.outcome;
    if (outcome) announce(task, { outcome });
  }));
  addEventListener("DOMContentLoaded", () => storage.keys().forEach(ifAnswers(follow)));
})();
