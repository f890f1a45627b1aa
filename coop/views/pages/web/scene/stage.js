// The sky, the endless floor and the lights. All of them move with the camera.
const LIGHT_INTENSITY = { sun: 0.34, lamp: 0.28, ambient: 0.52 }; // the lamp is on the camera
const SHADOW_MAP_SIZE = 2048;

// In camera distances.
const SHADOW_REACH = 0.7;
const FLOOR_REACH = 5; // times the depth at which the haze hides it, which leaves room for a wide pane
const NEAR_PLANE = 0.01;
const FAR_PLANE = 200;

// Each pixel takes the share of itself that the grid's lines cover, as in floor.py.
const FLOOR_VERTEX_SHADER = `
  uniform vec3 placement; // the centre's x and y, and the side, in squares of the grid
  varying vec2 squares;
  varying float depth;

  void main() {
    vec4 inCamera = modelViewMatrix * vec4(position, 1.0);
    squares = placement.xy + placement.z * position.xy;
    depth = -inCamera.z;
    gl_Position = projectionMatrix * inCamera;
  }`;
const FLOOR_FRAGMENT_SHADER = `
  uniform vec3 floorColour, gridColour, skyColour;
  uniform vec2 haze;
  uniform float line;
  varying vec2 squares;
  varying float depth;

  vec2 coveredUpTo(vec2 end) {
    return floor(end + line / 2.0) * line + min(fract(end + line / 2.0), line);
  }

  void main() {
    vec2 footprint = sqrt(dFdx(squares) * dFdx(squares) + dFdy(squares) * dFdy(squares)) + 1e-6;
    vec2 coverage = (coveredUpTo(squares + footprint / 2.0) - coveredUpTo(squares - footprint / 2.0)) / footprint;
    vec3 colour = mix(floorColour, gridColour, max(coverage.x, coverage.y));
    gl_FragColor = vec4(mix(colour, skyColour, smoothstep(haze.x, haze.y, depth)), 1.0);
  }`;

// Returns a function that arranges them for a camera and its target, before each picture.
function addStage(world, stage) {
  world.background = colourOf(stage.sky);

  // Both are drawn first and leave no depth, so that they hide nothing that sinks below the floor.
  const square = new THREE.PlaneGeometry(1, 1);
  const floor = new THREE.Mesh(square, floorMaterial(stage));
  const shadows = new THREE.Mesh(square, shadowMaterial(stage));
  floor.renderOrder = RENDER_ORDER.floor;
  shadows.renderOrder = RENDER_ORDER.shadows;
  shadows.receiveShadow = true;

  const sun = new THREE.DirectionalLight(0xffffff, LIGHT_INTENSITY.sun);
  const lamp = new THREE.DirectionalLight(0xffffff, LIGHT_INTENSITY.lamp);
  sun.castShadow = true;
  sun.shadow.mapSize.set(SHADOW_MAP_SIZE, SHADOW_MAP_SIZE);
  lamp.target = sun.target;
  world.add(floor, shadows, sun, sun.target, lamp, new THREE.AmbientLight(0xffffff, LIGHT_INTENSITY.ambient));

  return (camera, target) => {
    const centre = fromUpright(target);
    const distance = camera.position.distanceTo(target);
    const extent = Math.max(distance, stage.leastExtent);
    camera.near = NEAR_PLANE * distance;
    camera.far = FAR_PLANE * extent;
    camera.updateProjectionMatrix();

    const side = 2 * FLOOR_REACH * stage.haze[1] * extent;
    const { placement, haze } = floor.material.uniforms;
    placement.value.set(centre.x % stage.spacing, centre.y % stage.spacing, side).divideScalar(stage.spacing);
    haze.value.fromArray(stage.haze).multiplyScalar(extent);
    floor.position.set(centre.x, centre.y, 0);
    floor.scale.set(side, side, 1);

    const reach = SHADOW_REACH * extent;
    shadows.position.copy(floor.position);
    shadows.scale.set(3 * reach, 3 * reach, 1);
    Object.assign(sun.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, near: 0, far: 6 * reach });
    sun.shadow.camera.updateProjectionMatrix();
    sun.target.position.copy(centre);
    sun.position.fromArray(stage.sun).multiplyScalar(3 * reach).add(centre);
    lamp.position.copy(fromUpright(camera.position));
  };
}

function floorMaterial(stage) {
  const uniforms = {
    floorColour: { value: colourOf(stage.floor) },
    gridColour: { value: colourOf(stage.grid) },
    skyColour: { value: colourOf(stage.sky) },
    line: { value: stage.line },
    haze: { value: new THREE.Vector2() },
    placement: { value: new THREE.Vector3() },
  };
  return new THREE.ShaderMaterial({
    uniforms,
    vertexShader: FLOOR_VERTEX_SHADER,
    fragmentShader: FLOOR_FRAGMENT_SHADER,
    extensions: { derivatives: true },
    depthWrite: false,
  });
}

// It blends, yet is not `transparent`, which would be drawn after the robots.
function shadowMaterial(stage) {
  return new THREE.ShadowMaterial({
    color: colourOf(stage.shadow),
    opacity: stage.shadow[3],
    transparent: false,
    blending: THREE.CustomBlending,
    blendSrcAlpha: THREE.ZeroFactor,
    blendDstAlpha: THREE.OneFactor,
    depthWrite: false,
  });
}
