// A question stays locked until the files that it is about have been seen or played.
// The script of each kind of file calls `crowdjury.media.done` on its `.media` element.
crowdjury.media = (() => {
  const { all, update } = crowdjury;
  // The rest of a document is there to look things up in, and need not be played.
  const needed = (within) => all(".media", within).filter((media) => !media.closest(".document,.context"));
  const isDone = (media) => media.classList.contains("done");
  const neededFor = (row) => [...needed(row.closest("section").querySelector(".given")), ...needed(row)];

  function lock() {
    for (const row of all(".row[data-row]")) {
      const locked = !neededFor(row).every(isDone);
      for (const question of all(".question", row)) question.toggleAttribute("data-locked", locked);
    }
    update();
  }
  function done(media) {
    if (isDone(media)) return;
    media.classList.add("done");
    lock();
  }
  // A reload keeps what was played, and an answer that is being revised was given after playing.
  document.addEventListener("crowdjury:restored", () => {
    const given = (field) => /radio|checkbox/.test(field.type) ? field.checked : field.value && field.type !== "hidden";
    const answered = all(".row[data-row]").filter((row) => all(".question [name]", row).some(given));
    const played = all(".media").filter((media) => media.querySelector("[data-draft]")?.value);
    [...played, ...answered.flatMap(neededFor)].forEach(done);
  });

  for (const media of all(".media")) {
    const file = media.firstElementChild, error = media.querySelector(".error");
    file.addEventListener("error", () => { error.hidden = false; });
    if (file.error || (file.complete && !file.naturalWidth)) error.hidden = false;
    error.querySelector("button").addEventListener("click", () => {
      error.hidden = true;
      file.src = file.getAttribute("src");
    });
  }
  lock();
  return { needed, done };
})();
