// The buttons under the scene. `clock` has the run's times, its present frame and speed, and ways to name a frame.
function connectSceneTools(scene, clock) {
  const message = byId("scene-message");
  const videoButton = byId("save-video");
  const videoLabel = videoButton.textContent;
  let recording = null;

  async function save(extension, make) {
    message.hidden = true;
    try {
      const url = URL.createObjectURL(await make());
      download(`scene.${extension}`, url);
      setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_LIFETIME);
    } catch (error) {
      if (recording?.signal.reason === error) return;
      message.textContent = `Not saved: ${error.message}.`;
      message.hidden = false;
    }
  }

  function record() {
    const speed = clock.speed();
    const frames = videoTimes(clock.end, speed).map(clock.nearestFrame);
    const captionOf = (k) => clock.captionOf(k) + (speed === 1 ? "" : `   ${speed}× speed`);
    const onProgress = (share) => (videoButton.textContent = `Cancel (${Math.floor(100 * share)} %)`);
    return videoOf(scene, captionOf, frames, { signal: recording.signal, onProgress });
  }

  videoButton.addEventListener("click", async () => {
    if (recording) return recording.abort();
    recording = new AbortController();
    await save("mp4", record);
    recording = null;
    videoButton.textContent = videoLabel;
  });
  byId("save-picture").addEventListener("click", () => save("png", () => pictureOf(scene, clock.captionOf, clock.frame())));
  byId("reset-view").addEventListener("click", () => scene.rig.reset());

  // A browser prints a WebGL canvas blank, so paper gets a picture.
  printing.listeners.push(() => {
    byId("still").replaceChildren();
    if (printing.on) withSlides(scene, clock.captionOf, (draw) => byId("still").append(draw(clock.frame())));
  });

  byId("follow").checked = scene.rig.follows;
  byId("follow").addEventListener("change", (event) => scene.rig.follow(event.target.checked));

  const fullScreen = byId("full-screen");
  fullScreen.hidden = !document.fullscreenEnabled;
  fullScreen.addEventListener("click", () => {
    if (document.fullscreenElement) document.exitFullscreen();
    else byId("player").requestFullscreen();
  });
  document.addEventListener("fullscreenchange", () => (fullScreen.ariaPressed = Boolean(document.fullscreenElement)));
  byId("scene-tools").hidden = false;
}
