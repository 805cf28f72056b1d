// The best output has 1, and the worst -1.
for (const question of crowdjury.all(".question[data-kind=best_worst]")) {
  const finished = (marks) => marks.includes(1) && marks.includes(-1);
  const choose = (marks, place, mark) => marks.map((own, other) => {
    if (other === place) return mark;
    return own === mark ? 0 : own;
  });
  crowdjury.setButtons(question, {
    choose,
    finished,
    next: () => undefined,
    type(marks, shown, key) {
      const place = shown.find((_, seen) => key === crowdjury.letter(seen).toLowerCase() || key === String(seen + 1));
      if (place === undefined) return null;
      const open = finished(marks) ? marks.map(() => 0) : marks;
      return choose(open, place, open.includes(1) ? -1 : 1);
    },
    undo(marks) {
      const last = marks.includes(-1) ? -1 : 1;
      return marks.map((mark) => mark === last ? 0 : mark);
    },
    summarise(element, marks) {
      crowdjury.fill(element, { best: crowdjury.letter(marks.indexOf(1)), worst: crowdjury.letter(marks.indexOf(-1)) });
    },
  });
}
