// A rank for each output.
for (const question of crowdjury.all(".question[data-kind=rank]")) {
  const ties = question.querySelector("[data-ties]") !== null;
  const inOrder = (ranks) => [...new Set(ranks)].sort();
  const next = (ranks, shown) => shown.find((place) => !ranks[place]);
  // Without ties, the output that had this rank loses it.
  const choose = (ranks, place, rank) => ranks.map((own, other) => {
    if (other === place) return rank;
    return own === rank && !ties ? 0 : own;
  });
  const { field, numbers } = crowdjury.setButtons(question, {
    choose,
    next,
    finished: (ranks) => ranks.every(Boolean),
    type(ranks, shown, key) {
      if (!/^[1-9]$/.test(key) || Number(key) > ranks.length) return null;
      const open = ranks.every(Boolean) ? ranks.map(() => 0) : ranks;
      return choose(open, next(open, shown), Number(key));
    },
    undo(ranks, shown) {
      const last = shown.findLast((place) => ranks[place]);
      return ranks.map((rank, place) => place === last ? 0 : rank);
    },
    summarise(element, ranks) {
      const tier = (rank) => ranks.flatMap((own, place) => own === rank ? [crowdjury.letter(place)] : []).join(" = ");
      element.querySelector("bdi").textContent = inOrder(ranks).map(tier).join(" > ");
    },
  });
  // A test's answers are compared exactly, so there each order is posted in one way: without gaps between the ranks.
  if ("test" in field.form.dataset) field.form.addEventListener("submit", () => {
    const ranks = numbers();
    if (ranks.every(Boolean)) field.value = ranks.map((rank) => inOrder(ranks).indexOf(rank) + 1).join();
  }, true);
}

crowdjury.judges.rank = (question, [known]) => {
  const ranks = question.querySelector("input").value.split(",").map(Number);
  return known.every((first, a) => known.every((second, b) => first >= second || ranks[a] < ranks[b]));
};
