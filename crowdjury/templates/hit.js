(() => {
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const $ = id => document.getElementById(id);
const query = new URLSearchParams(location.search), form = $("task");
const assignment = query.get("assignmentId") || "ASSIGNMENT_ID_NOT_AVAILABLE";
const preview = assignment === "ASSIGNMENT_ID_NOT_AVAILABLE";
form.assignmentId.value = assignment;
form.action = (query.get("turkSubmitTo") || "").replace(/\/$/, "") + "/mturk/externalSubmit";
$("preview").hidden = !preview;
$("instructions").open ||= preview;

// Each worker gets an order of their own, which a reload keeps.
let state = [...assignment + query.get("workerId")].reduce((hash, c) => Math.imul(hash ^ c.charCodeAt(0), 16777619), 7);
function random() {
  let z = state = state + 0x9e3779b9 | 0;
  z = Math.imul(z ^ z >>> 16, 0x21f0aaad);
  z = Math.imul(z ^ z >>> 15, 0x735a2d97);
  return ((z ^ z >>> 15) >>> 0) / 2 ** 32;
}
function shuffle(nodes) {
  while (nodes.length) {
    const [node] = nodes.splice(Math.floor(random() * nodes.length), 1);
    node.parentNode.append(node);
  }
}
shuffle(all("#groups section"));
all("#groups section").forEach(section => shuffle(all(".row", section)));
form.order.value = all(".row").map(row => {
  const [first, second] = all(".card", row);
  if (!second || random() < 0.5) return row.dataset.row;
  first.before(second);
  const [a, b] = [first, second].map(card => card.querySelector("input").dataset);
  [a.key, b.key] = [b.key, a.key];
  return row.dataset.row + "s";
}).join();

const sets = all(".row fieldset");
const answered = set => all("[name]:not([type=hidden])", set).some(i => i.type === "radio" ? i.checked : i.value.trim());
const focus = set => set && (set.querySelector(":checked") || set.querySelector("input,textarea")).focus();
function update({target} = {}) {
  if (target?.type === "range") target.nextElementSibling.value = target.value;
  if (target?.readOnly && target.value) target.previousElementSibling.value = target.value;
  const done = sets.filter(answered).length;
  $("submit").disabled = preview || done < sets.length;
  $("count").textContent = preview ? "" : `${done} of ${sets.length} answered`;
}
for (const type of ["input", "change", "pointerup"]) form.addEventListener(type, update);
form.addEventListener("paste", () => { if (form.pasted) form.pasted.value = "1"; });
form.addEventListener("submit", event => { if ($("submit").disabled) event.preventDefault(); });

document.addEventListener("keydown", event => {
  if (preview || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.toLowerCase(), open = sets.find(set => !answered(set));
  const here = event.target.closest(".row fieldset"), set = here || open || sets.at(-1), at = sets.indexOf(set);
  if (key === "enter" && !event.shiftKey && !event.target.closest("summary,button,a")) {
    event.preventDefault();
    return open ? focus(open) : $("submit").click();
  }
  if (event.target.matches("textarea") || event.repeat) return;
  if (key === "j" || key === "k") return focus(sets[at + (key === "j" ? 1 : -1)]);
  const option = all("[data-key]", set).find(input => input.dataset.key === key);
  if (!option) return;
  option.click();
  focus(sets[at + 1] || sets.find(set => !answered(set)) || set);
});
sets.forEach(set => { set.disabled = preview; });
update();
if (!preview) sets[0].querySelector("input,textarea").focus({preventScroll: true});
})();
