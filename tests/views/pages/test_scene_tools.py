"""The buttons under the scene, in Chromium. It draws in software here, which is far slower than real time."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

import coop
from coop.views.pages.run import report_html
from tests.views.pages.browsers import chromium, opened

EYE = "() => viewer.camera.position.toArray()"
SHADOW_CASTERS = """() => {
  const casters = new Set();
  for (const group of viewer.scene.children) {
    group.traverse((node) => node.isMesh && node.castShadow && casters.add(group.name));
  }
  return [...casters];
}"""
# What the browser's own player makes of a file.
PLAYED = """async ([file, times]) => {
  const video = document.createElement("video");
  const event = (name) => new Promise((done, fail) => { video[name] = done; video.onerror = () => fail(video.error.message); });
  video.src = `data:video/mp4;base64,${file}`;
  await event("onloadeddata");
  const frames = [];
  for (const t of times) {
    video.currentTime = t;
    await event("onseeked");
    const canvas = Object.assign(document.createElement("canvas"), { width: 480, height: 270 });
    canvas.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, 480, 270);
    frames.push(canvas.toDataURL().split(",")[1]);
  }
  return { duration: video.duration, size: [video.videoWidth, video.videoHeight], frames };
}"""  # noqa: E501


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "report.html"
    result = coop.simulate(coop.load_scenario("paper_carry", {"duration": 1.2, "simulation.judge": False}))
    path.write_text(report_html(result), encoding="utf-8")
    with chromium() as browser, opened(browser, path, viewport={"width": 480, "height": 400}) as page:
        yield page


def saved(page, button, name):
    with page.expect_download() as coming:
        page.click(button)
    assert coming.value.suggested_filename == name
    return coming.value.path().read_bytes()


def small(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB").resize((480, 270)), float)


def test_only_bodies_cast_shadows(page):
    assert sorted(page.evaluate(SHADOW_CASTERS)) == ["object", "robots"]


def test_full_screen_and_reset(page):
    page.click("#full-screen")
    page.wait_for_function("document.fullscreenElement?.id == 'player' && viewer.renderer.domElement.width == 480")
    home = page.evaluate(EYE)
    page.mouse.move(240, 200)
    page.mouse.down()
    page.mouse.move(300, 210)
    page.mouse.up()
    assert page.evaluate(EYE) != pytest.approx(home, abs=0.1)
    page.click("#reset-view")
    assert page.evaluate(EYE) == pytest.approx(home)
    page.click("#full-screen")
    page.wait_for_function("!document.fullscreenElement")


def test_a_video_has_each_frame_at_its_time_and_a_picture_is_one_of_them(page):
    page.fill("#clock", "0.67")
    page.press("#clock", "Enter")
    picture = saved(page, "#save-picture", "scene.png")
    assert Image.open(io.BytesIO(picture)).size == (1920, 1080)

    page.select_option("#speed", "20")  # so the frames are at 0, 0.67 and 1.2 s
    video = saved(page, "#save-video", "scene.mp4")
    assert page.input_value("#clock") == "0.67"
    player = page.context.new_page()
    played = player.evaluate(PLAYED, [base64.b64encode(video).decode(), [(k + 0.5) / 30 for k in range(3)]])
    player.close()
    assert played["size"] == [1920, 1080]
    assert played["duration"] == pytest.approx(3 / 30, abs=1e-3)
    differences = [np.abs(small(base64.b64decode(frame)) - small(picture)).max(axis=2) for frame in played["frames"]]
    before, same, after = ((difference[25:] > 60).mean() for difference in differences)  # below the caption
    assert same < 0.002 and min(before, after) > 0.01


def test_a_video_that_would_be_too_long_is_refused(page):
    page.evaluate("document.getElementById('speed').add(new Option('slowest', '0.001'))")
    page.select_option("#speed", "0.001")
    page.click("#save-video")
    assert "would last 1200 s" in page.inner_text("#scene-message")
    assert page.inner_text("#save-video") == "Save video"


def test_paper_gets_a_picture_of_the_scene_and_the_page_is_no_wider_afterwards(page):
    printed = page.evaluate("""() => {
      dispatchEvent(new Event("beforeprint"));
      const picture = document.querySelector("#still canvas").toDataURL().split(",")[1];
      dispatchEvent(new Event("afterprint"));
      return picture;
    }""")
    assert np.asarray(Image.open(io.BytesIO(base64.b64decode(printed))).convert("L")).std() > 10
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    assert not page.locator("#still canvas").count()
