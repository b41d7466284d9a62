// Ticks or clears the boxes from one to another, both included.
export function tickBetween(boxes, one, other, checked) {
  const ends = [boxes.indexOf(one), boxes.indexOf(other)];
  if (ends.includes(-1)) return;
  for (const box of boxes.slice(Math.min(...ends), Math.max(...ends) + 1)) box.checked = checked;
}
