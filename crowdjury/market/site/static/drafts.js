// Keeps what has been typed and ticked on this page: puts `draft` back, and calls `save` with each new state.
function crowdjuryKeepDraft(draft, save) {
  const ticked = (field) => field.type === "radio" || field.type === "checkbox";
  const read = (field) =>
    ticked(field) ? field.checked : field.selectedOptions ? [...field.selectedOptions].map((o) => o.value) : field.value;

  // A field is known by its name and value, so that rows may come back in another order.
  function fields() {
    const seen = new Map();
    return [...document.querySelectorAll("input, textarea, select")]
      .filter((field) => !/^(hidden|password|file|submit|button|reset|image)$/.test(field.type))
      .map((field) => {
        const name = JSON.stringify([field.name || field.id, ticked(field) ? field.value : null]);
        seen.set(name, (seen.get(name) ?? 0) + 1);
        return [name + seen.get(name), field];
      });
  }

  const waiting = new Map(Object.entries(draft));
  function restore() {
    for (const [key, field] of waiting.size ? fields() : []) {
      const value = waiting.get(key);
      if (!waiting.delete(key) || JSON.stringify(value) === JSON.stringify(read(field))) continue;
      if (ticked(field)) field.checked = value;
      else if (field.options) for (const option of field.options) option.selected = value.includes(option.value);
      // The prototype's setter, since frameworks such as React ignore a change made through their own.
      else Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, value);
      if (field.type === "radio" && !value) continue;
      for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }
  restore();
  new MutationObserver(restore).observe(document, { childList: true, subtree: true });

  const snapshot = () => save(Object.fromEntries([...waiting, ...fields().map(([key, field]) => [key, read(field)])]));
  for (const type of ["input", "change", "keyup", "click"]) addEventListener(type, () => setTimeout(snapshot), true);
  for (const type of ["input", "change"]) addEventListener(type, snapshot);
}
