// The run's one clock, which the slider, the scene and the plots' cursors follow.
(() => {
  const LONGEST_STEP = 0.5; // s of real time between two frames, so that a pause of the browser skips little
  const run = JSON.parse(byId("run").textContent);
  const times = Float64Array.from(run.t);
  const end = times.at(-1);
  const timelineButtons = [...document.querySelectorAll("#timeline button")];
  const decade = end > 0 ? Math.floor(Math.log10(end)) : 0;
  const decimals = Math.min(8, Math.max(2, 2 - decade)); // of the clock
  let scene = null;
  let now = 0;
  let playing = false;
  let lastTick = null;

  try {
    scene = openScene(byId("scene"), run.scene, times);
  } catch (error) {
    byId("scene").textContent = `This browser cannot show the animation, which needs WebGL: ${error.message}`;
  }

  // Only saved samples are shown: a pose between two of them would pull the grasps apart.
  function nearestFrame(t) {
    let low = 0;
    let high = times.length - 1;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (times[middle] <= t) low = middle;
      else high = middle;
    }
    return t - times[low] < times[high] - t ? low : high;
  }

  // For a saved picture. A run that did not complete says so in its last frame.
  function captionOf(k) {
    const time = `t = ${times[k].toFixed(decimals)} s`;
    return k === times.length - 1 && run.status !== "completed" ? `${time}   ${run.status}` : time;
  }

  function seek(t) {
    now = Math.max(0, Math.min(end, t));
    const k = nearestFrame(now);
    scene?.show(k);
    byId("slider").value = now;
    byId("clock").value = times[k].toFixed(decimals);
    if (byId("notice")) byId("notice").hidden = k < times.length - 1;
    plots.seek(times[k]);
    const latest = timelineButtons.findLast((button) => Math.min(button.dataset.time, end) <= now)?.dataset.time;
    for (const button of timelineButtons) button.classList.toggle("now", button.dataset.time === latest);
  }

  function play(on) {
    playing = on && end > 0;
    lastTick = null;
    byId("play").textContent = playing ? "Pause" : "Play";
    if (playing && now >= end * (1 - 1e-9)) seek(0);
  }

  function tick(milliseconds) {
    if (playing && lastTick !== null) {
      const elapsed = Math.min((milliseconds - lastTick) / 1000, LONGEST_STEP);
      seek(now + elapsed * byId("speed").value);
      if (now >= end) play(false);
    }
    lastTick = milliseconds;
    requestAnimationFrame(tick);
  }

  function scrub(t) {
    play(false);
    seek(t);
  }

  // What is not a time is replaced by the present one.
  function goToTyped(text) {
    const typed = Number(text.replace(",", ".").replace(/s\s*$/, ""));
    scrub(text.trim() && Number.isFinite(typed) ? typed : now);
  }

  byId("clock").addEventListener("focus", (event) => {
    play(false);
    event.target.select();
  });
  byId("clock").addEventListener("change", (event) => goToTyped(event.target.value));
  byId("play").addEventListener("click", () => play(!playing));
  byId("slider").addEventListener("input", (event) => scrub(Number(event.target.value)));
  plots.onSeek = scrub;
  // On the document, since a table that is split has copies of its buttons.
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-time]");
    if (!button) return;
    scrub(Number(button.dataset.time));
    byId("stage").scrollIntoView({ block: "nearest" }); // on a phone, it is not beside the button
  });

  if (scene) {
    const frame = () => nearestFrame(now);
    const speed = () => Number(byId("speed").value);
    connectSceneTools(scene, { end, frame, speed, nearestFrame, captionOf });
  }

  seek(0);
  play(run.autoplay);
  requestAnimationFrame(tick);
})();
