// The scene as a picture or a video, for a slide.
const SLIDE = { width: 1920, height: 1080 };
const CAPTION_SIZE = 36; // px
const FRAME_RATE = 30;
const KEY_FRAME_INTERVAL = 60;
const LONGEST_VIDEO = 600; // s, since it is kept in memory
const VIDEO_FORMAT = {
  ...SLIDE,
  codec: "avc1.42e028", // H.264's constrained baseline profile, which every player takes and which reorders no frames
  framerate: FRAME_RATE,
  bitrate: 8e6,
  latencyMode: "quality", // which drops no frames
};

// Calls `use` with a function that draws a frame and its caption, and returns the canvas.
async function withSlides(scene, captionOf, use) {
  const film = scene.film(SLIDE.width, SLIDE.height);
  const canvas = element("canvas", SLIDE);
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  pen.font = `${CAPTION_SIZE}px system-ui, sans-serif`;
  pen.fillStyle = getComputedStyle(document.body).color;
  let drawn = null;
  try {
    return await use((k) => {
      if (k === drawn) return canvas;
      pen.drawImage(film.draw(k), 0, 0);
      pen.fillText(captionOf(k), CAPTION_SIZE, 1.6 * CAPTION_SIZE);
      drawn = k;
      return canvas;
    });
  } finally {
    film.close();
  }
}

function pictureOf(scene, captionOf, k) {
  return withSlides(scene, captionOf, (draw) => new Promise((done) => draw(k).toBlob(done, "image/png")));
}

// The run's time in each frame of a video that plays at `speed`. The last frame is the run's end.
function videoTimes(end, speed) {
  const seconds = end / speed;
  if (seconds > LONGEST_VIDEO * (1 + 1e-9)) {
    throw new Error(`at ${speed}× it would last ${Math.ceil(seconds)} s, and the most is ${LONGEST_VIDEO} s. Choose a higher speed`);
  }
  const length = 1 + Math.ceil(seconds * FRAME_RATE - 1e-6);
  return Array.from({ length }, (_, i) => Math.min((i * speed) / FRAME_RATE, end));
}

// Each frame is drawn in turn and stamped with its own time, so a slow machine takes longer to make the same video.
async function videoOf(scene, captionOf, frames, { signal, onProgress }) {
  if (!window.VideoEncoder || !(await VideoEncoder.isConfigSupported(VIDEO_FORMAT)).supported) {
    throw new Error("this browser offers this page no H.264 encoder. `coop view DIR --gif FILE.gif` needs none");
  }
  const encoded = [];
  let description = null;
  let failure = null;
  const encoder = new VideoEncoder({
    output(chunk, metadata) {
      const bytes = new Uint8Array(chunk.byteLength);
      chunk.copyTo(bytes);
      encoded.push({ bytes, isKey: chunk.type === "key" });
      if (metadata?.decoderConfig) description ??= new Uint8Array(metadata.decoderConfig.description);
    },
    error: (error) => (failure = error),
  });
  encoder.configure(VIDEO_FORMAT);

  try {
    await withSlides(scene, captionOf, async (draw) => {
      for (const [i, k] of frames.entries()) {
        const microseconds = 1e6 / FRAME_RATE;
        const frame = new VideoFrame(draw(k), { timestamp: i * microseconds, duration: microseconds });
        const taken = new Promise((done) => (encoder.ondequeue = done));
        encoder.encode(frame, { keyFrame: i % KEY_FRAME_INTERVAL === 0 });
        frame.close();
        onProgress(i / frames.length);
        await taken; // which also lets the page answer a click
        signal.throwIfAborted();
        if (failure) throw failure;
      }
    });
    await encoder.flush();
  } finally {
    if (encoder.state !== "closed") encoder.close();
  }
  if (encoded.length !== frames.length) throw new Error(`the encoder kept ${encoded.length} of ${frames.length} frames`);
  return mp4File(encoded, { ...SLIDE, frameRate: FRAME_RATE, description });
}
