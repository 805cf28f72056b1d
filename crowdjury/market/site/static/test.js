// A qualification test keeps its answers over a reload, for as long as the tab is open.
const draftKey = `crowdjury:${document.querySelector("form").getAttribute("data-attempt")}`;
crowdjuryKeepDraft(JSON.parse(sessionStorage.getItem(draftKey) ?? "{}"), (state) =>
  sessionStorage.setItem(draftKey, JSON.stringify(state)));
