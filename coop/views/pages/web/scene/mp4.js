// An MP4 file (ISO/IEC 14496-12) round one H.264 track, whose frames are evenly spaced and stored in the order shown.
// Each frame is { bytes, isKey }, and `description` is the encoder's record for the decoder.
function mp4File(frames, { width, height, frameRate, description }) {
  const u16 = (...values) => values.flatMap((value) => [(value >> 8) & 0xff, value & 0xff]);
  const u32 = (...values) => values.flatMap((value) => u16(value >>> 16, value));
  const ascii = (text) => Array.from(text, (letter) => letter.charCodeAt(0));
  const zeros = (count) => Array(count).fill(0);
  const fixedPoint = (value) => value * 0x10000;

  function box(type, ...fields) {
    const content = fields.flat();
    return [u32(8 + content.length), ascii(type), content].flat();
  }

  // The first field of most boxes is their version and flags.
  const PLAIN = u32(0);
  const SELF_CONTAINED = u32(1);
  const ENABLED_IN_MOVIE = u32(3);
  const IDENTITY = u32(fixedPoint(1), 0, 0, 0, fixedPoint(1), 0, 0, 0, 0x40000000);
  const UNDATED = u32(0, 0);
  const NO_LANGUAGE = u16(0x55c4);
  const TRACK = 1;
  const TICKS_PER_FRAME = 1000;
  const timescale = u32(frameRate * TICKS_PER_FRAME);
  const duration = u32(frames.length * TICKS_PER_FRAME);

  const fileType = box("ftyp", ascii("isom"), u32(0x200), ascii("isomiso2avc1mp41"));
  const dataSize = frames.reduce((sum, frame) => sum + frame.bytes.length, 0);
  const dataHeader = [...u32(8 + dataSize), ...ascii("mdat")];
  const keyFrames = frames.flatMap((frame, k) => (frame.isKey ? [k + 1] : []));

  const format = box(
    "avc1",
    [...zeros(6), ...u16(1), ...zeros(16)], // its data reference
    u16(width, height),
    u32(fixedPoint(72), fixedPoint(72), 0), // dots per inch
    [...u16(1), ...zeros(32), ...u16(24, 0xffff)], // one frame to a sample, no compressor's name, 24-bit colour
    box("avcC", Array.from(description)),
  );
  const sampleTable = box(
    "stbl",
    box("stsd", PLAIN, u32(1), format),
    box("stts", PLAIN, u32(1, frames.length, TICKS_PER_FRAME)),
    box("stss", PLAIN, u32(keyFrames.length, ...keyFrames)),
    box("stsc", PLAIN, u32(1, 1, frames.length, 1)), // all the frames are one chunk
    box("stsz", PLAIN, u32(0, frames.length), frames.flatMap((frame) => u32(frame.bytes.length))),
    box("stco", PLAIN, u32(1, fileType.length + dataHeader.length)),
  );
  const media = box(
    "mdia",
    box("mdhd", PLAIN, UNDATED, timescale, duration, NO_LANGUAGE, u16(0)),
    box("hdlr", PLAIN, u32(0), ascii("vide"), zeros(13)),
    box(
      "minf",
      box("vmhd", u32(1), zeros(8)),
      box("dinf", box("dref", PLAIN, u32(1), box("url ", SELF_CONTAINED))),
      sampleTable,
    ),
  );
  const size = u32(fixedPoint(width), fixedPoint(height));
  const trackHeader = box("tkhd", ENABLED_IN_MOVIE, UNDATED, u32(TRACK, 0), duration, zeros(16), IDENTITY, size);
  const rateAndVolume = [...u32(fixedPoint(1)), ...u16(0x100), ...zeros(10)];
  const movieHeader = box("mvhd", PLAIN, UNDATED, timescale, duration, rateAndVolume, IDENTITY, zeros(24), u32(TRACK + 1));
  const movie = box("moov", movieHeader, box("trak", trackHeader, media));

  const pieces = [Uint8Array.from(fileType), Uint8Array.from(dataHeader), ...frames.map((frame) => frame.bytes)];
  return new Blob([...pieces, Uint8Array.from(movie)], { type: "video/mp4" });
}
