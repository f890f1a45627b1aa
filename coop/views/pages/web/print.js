// The page on paper. A browser prints as soon as `beforeprint` returns, so nothing here may wait. The layout for paper
// is a class and not a media query, so that it can be measured beforehand.
const printing = {
  on: false,
  listeners: [], // each is called whenever `on` changes, and brings its part of the page up to date
};

function setPrinting(on) {
  printing.on = on;
  document.documentElement.classList.toggle("printing", on);
  for (const listener of printing.listeners) listener();
  fitTables();
}

// Returns a function that puts the page back as the reader had it.
function layOutForPaper() {
  const scrolled = scrollY;
  const closed = document.querySelectorAll("details:not([open])");
  for (const details of closed) details.open = true;
  setPrinting(true);

  return () => {
    for (const details of closed) details.open = false;
    setPrinting(false);
    scrollTo(0, scrolled);
  };
}

addEventListener("beforeprint", () => {
  if (!printing.on) addEventListener("afterprint", layOutForPaper(), { once: true });
});
