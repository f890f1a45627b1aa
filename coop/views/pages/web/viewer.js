const TRACKS = [
  { property: "position", type: "vector3", width: 3 },
  { property: "quaternion", type: "quaternion", width: 4 },
  { property: "scale", type: "vector3", width: 3 },
];

// Puts a scene from viewer.py into meshcat's viewer. Returns ways to show a frame, to aim the camera, and to film.
function openScene(pane, scene, times) {
  const viewer = new MeshCat.Viewer(pane);
  window.viewer = viewer;
  for (const name of ["Grid", "Axes", "Lights"]) viewer.set_property([name], "visible", false);

  const geometries = scene.meshes.map(meshGeometry);
  function add(name, parts, strokes, isAnnotation = false) {
    const group = viewer.scene_tree.find(name.split("/")).object;
    for (const part of parts) group.add(...partMeshes(geometries[part.mesh], part, isAnnotation));
    for (const stroke of strokes) group.add(strokeMesh(stroke));
  }

  add("paths", [], scene.paths);
  add("obstacles", scene.obstacles, scene.obstacleOutlines);
  const animations = scene.actors.map((actor) => {
    add(actor.name, actor.parts, actor.strokes, actor.isAnnotation);
    const tracks = TRACKS.map(({ property, type, width }) => {
      const values = unpack(actor[property]);
      const ownTimes = Float32Array.from(times.subarray(0, values.length / width));
      return { name: `.${property}`, type, values, times: ownTimes };
    });
    return { path: actor.name, clip: { name: actor.name, fps: 1, tracks } };
  });
  viewer.handle_command({ type: "set_animation", animations, options: { play: false } });
  viewer.animator.play(); // which binds the tracks to the scene
  viewer.animator.pause();

  const arrangeStage = addStage(viewer.scene, scene.stage);
  const rig = new CameraRig(viewer, pane, scene.camera);
  const render = viewer.render.bind(viewer);
  viewer.render = () => {
    arrangeStage(viewer.camera, viewer.controls.target);
    render();
  };

  let frame = 0;
  const pose = (k) => viewer.animator.seek(Math.fround(times[k]));

  function show(k) {
    frame = k;
    rig.goTo(k);
    pose(k);
  }

  // A renderer of its own, so that the reader may go on playing and orbiting meanwhile.
  function film(width, height) {
    const renderer = new THREE.WebGLRenderer({ antialias: true });
    renderer.setSize(width, height);
    renderer.shadowMap.enabled = true;
    renderer.shadowMap.type = viewer.renderer.shadowMap.type;
    const cameraAt = rig.copy(width / height);
    return {
      draw(k) {
        const { camera, target } = cameraAt(k);
        const wasStale = viewer.needs_render;
        pose(k);
        arrangeStage(camera, target);
        renderer.render(viewer.scene, camera);
        pose(frame);
        viewer.needs_render = wasStale;
        return renderer.domElement;
      },
      close() {
        renderer.dispose();
        renderer.forceContextLoss();
      },
    };
  }

  return { show, film, rig };
}
