// Runs first in every task that the market serves itself. It needs drafts.js.
const crowdjurySentences = { ...document.currentScript.dataset }; // from frame_sentences.html
(() => {
  const parameters = new URLSearchParams(location.search);
  const tell = (message) => parent.postMessage({ crowdjury: message }, location.origin);

  // The two functions of MTurk's externalHIT_v1.js.
  window.turkGetParam = (name, fallback) => parameters.get(name) ?? fallback;
  window.turkSetAssignmentID = (formName = "mturk_form") => {
    const id = parameters.get("assignmentId");
    for (const field of document.querySelectorAll("#assignmentId, [name=assignmentId]")) field.value = id;
    const button = document.getElementById("submitButton");
    if (button && id === "ASSIGNMENT_ID_NOT_AVAILABLE") {
      Object.assign(button, { disabled: true, value: crowdjurySentences.acceptFirst });
    }
    document.getElementById(formName || "mturk_form")?.setAttribute("action", "/mturk/externalSubmit");
  };

  // A page with no origin has no storage or cookies, and merely asking would stop its script.
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = new Map();
    const value = {
      getItem: (key) => items.get(String(key)) ?? null,
      setItem: (key, text) => void items.set(String(key), String(text)),
      removeItem: (key) => void items.delete(String(key)),
      clear: () => items.clear(),
      key: (n) => [...items.keys()][n] ?? null,
      get length() { return items.size; },
    };
    Object.defineProperty(window, name, { value });
  }
  Object.defineProperty(document, "cookie", { value: "", writable: true });

  let drafts;
  // Answers go to the page around us, which can try again if the connection drops.
  function handOver(form, submitter) {
    const [path, query] = (submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "").split("?");
    if (!/externalSubmit\s*$/i.test(path)) return false;
    const inAddress = [...new URLSearchParams(query)].filter(([name]) => !parameters.has(name));
    const fields = [...inAddress, ...new FormData(form, submitter)];
    // With nothing ticked a form sends no field at all, and a submission needs one.
    if (fields.every(([name]) => name === "assignmentId")) {
      const choices = document.querySelectorAll("[type=checkbox][name], [type=radio][name], select[name]");
      for (const name of new Set([...choices].map((field) => field.name))) fields.push([name, ""]);
    }
    drafts?.flush();
    tell({ submit: fields.map(([name, value]) => [name, value.name ?? value]) });
    return true;
  }
  const submit = HTMLFormElement.prototype.submit;
  HTMLFormElement.prototype.submit = function () { handOver(this) || submit.call(this); };
  function afterThePage(event) {
    if (!event.defaultPrevented && handOver(event.target, event.submitter)) event.preventDefault();
  }
  addEventListener("submit", () => { // added anew each time, to run after the page's own handlers
    removeEventListener("submit", afterThePage);
    addEventListener("submit", afterThePage);
  }, true);

  addEventListener("message", (event) => {
    const draft = event.source === parent && event.data?.crowdjury?.restore;
    if (!draft) return;
    drafts ??= crowdjuryKeepDraft(document, (state, edited) => tell({ draft: state, edited }));
    const { saved } = event.data.crowdjury;
    drafts.restore(saved && !Object.keys(draft).length ? drafts.of(saved) : draft);
  });
  addEventListener("DOMContentLoaded", () => tell({ ready: true }));
})();
