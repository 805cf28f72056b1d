// Audio and video. One clip plays at a time, and it counts as played once nearly all of it has been.
// Clips that are compared with each other or with a reference switch at the same position, and loop together.
(() => {
  const { all, changed, media } = crowdjury;
  const SHORTEST_LOOP = 0.5; // seconds (ITU-R BS.1534-3, section 5.3)
  const players = all(".clip>:is(audio,video)"), loops = new Map();

  function playedInFull({ played, duration }) {
    let seconds = 0;
    for (let range = 0; range < played.length; range++) seconds += played.end(range) - played.start(range);
    return duration - seconds <= Math.min(0.2 + duration / 50, duration / 4);
  }
  function noteIfPlayed(player) {
    const kept = player.parentNode.querySelector("[data-draft]");
    if (kept.value || !playedInFull(player)) return;
    kept.value = "1";
    media.done(player.parentNode);
    changed(kept);
  }

  // Put the controls of a group's loop after `place`.
  function addLoop(group, place) {
    const controls = group[0].parentNode.querySelector("template").content.firstElementChild.cloneNode(true);
    const [on, start, end] = all("input", controls);
    place.after(controls);
    controls.addEventListener("keydown", (event) => event.stopPropagation());
    controls.addEventListener("input", ({ target }) => {
      const least = Math.min(SHORTEST_LOOP / (group[0].duration || 1), 1);
      if (target === start) start.value = Math.min(start.valueAsNumber, end.valueAsNumber - least);
      if (target === end) end.value = Math.max(end.valueAsNumber, start.valueAsNumber + least);
      if (target !== on) on.checked = true;
      for (const player of group) player.loop = on.checked;
    });
    const ends = ({ duration }) => [start.value * duration, end.value * duration];
    for (const player of group) loops.set(player, { group, ends });
  }
  const inside = (within) => media.needed(within).flatMap((each) => all("audio,video", each));
  for (const section of all("#groups>section")) {
    const group = inside(section).filter((player) => !player.closest("[data-input]"));
    if (group.length > 1 && group[0].closest(".given")) addLoop(group, group[0].parentNode);
    else for (const outputs of all(".compared .outputs", section)) {
      if (inside(outputs).length > 1) addLoop(inside(outputs), outputs);
    }
  }

  function keepInLoop(player) {
    if (!player.offsetParent) player.pause(); // practice has moved on to its next page
    if (player.paused) return;
    const [start, end] = loops.get(player).ends(player);
    const outside = player.currentTime < start - 0.05 || (player.currentTime >= end && end < player.duration);
    if (player.loop && outside && !player.seeking) player.currentTime = start;
    requestAnimationFrame(() => keepInLoop(player));
  }
  function takeOver(player) {
    const group = loops.get(player)?.group ?? [];
    const last = players.find((other) => other !== player && !other.paused);
    last?.pause();
    if (group.includes(last)) {
      player.currentTime = last.currentTime >= player.duration ? 0 : last.currentTime;
      last.currentTime = 0;
    }
    for (const other of group) other.preload = "auto";
    if (group.length) keepInLoop(player);
    // A key now answers the question about this clip, while the player keeps the focus.
    const row = player.closest(".row");
    const question = row?.querySelector(".question:not(.answered,[hidden])") ?? row?.querySelector(".question");
    question?.dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
  }
  for (const player of players) {
    const clip = player.parentNode;
    clip.querySelector(".state").hidden = !!clip.closest(".document,.context");
    player.addEventListener("play", () => takeOver(player));
    for (const type of ["timeupdate", "ended"]) player.addEventListener(type, () => noteIfPlayed(player));
    // Speed and loudness change what is heard, so neither may differ between clips.
    player.addEventListener("ratechange", () => { if (player.playbackRate !== 1) player.playbackRate = 1; });
    player.addEventListener("volumechange", () => { for (const other of players) other.volume = player.volume; });
  }
})();
