// The parts and strokes of a scene, as objects of three.js.
const THREE = MeshCat.THREE;
const RENDER_ORDER = { floor: -2, shadows: -1, ghost: 1, glassDepth: 2, glass: 3 };

const unpack = (text, ArrayType = Float32Array) => new ArrayType(decodeBase64(text).buffer);
const colourOf = ([red, green, blue]) => new THREE.Color(red, green, blue);

function meshGeometry(mesh) {
  const vertices = unpack(mesh.vertices);
  const faces = unpack(mesh.faces, vertices.length / 3 >= 0xffff ? Uint32Array : Uint16Array);
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.BufferAttribute(vertices, 3));
  geometry.setIndex(new THREE.BufferAttribute(faces, 1));
  geometry.computeVertexNormals();
  return geometry;
}

// Flat and two-sided, so that a mesh with wrong normals or winding is still lit.
function partMeshes(geometry, part, isAnnotation) {
  function placed(properties, materialProperties = {}) {
    const material = new THREE.MeshPhongMaterial({
      color: colourOf(part.colour),
      specular: 0x0a0a0a,
      flatShading: true,
      side: THREE.DoubleSide,
      shadowSide: THREE.DoubleSide,
      ...materialProperties,
    });
    const mesh = Object.assign(new THREE.Mesh(geometry, material), { matrixAutoUpdate: false }, properties);
    mesh.matrix.fromArray(part.matrix);
    return mesh;
  }

  const opacity = part.colour[3];
  if (opacity === 1) return [placed({ castShadow: !isAnnotation })];

  // A ghost has only its far side, so that it does not tint the object inside it.
  const translucent = { transparent: true, opacity, depthWrite: false };
  if (isAnnotation) return [placed({ renderOrder: RENDER_ORDER.ghost }, { ...translucent, side: THREE.BackSide })];

  // The depth of all glass is drawn first. Then only the nearest wall tints a pixel, however many stand behind it.
  return [
    placed({ renderOrder: RENDER_ORDER.glassDepth }, { transparent: true, colorWrite: false }),
    placed({ renderOrder: RENDER_ORDER.glass }, translucent),
  ];
}

// WebGL's own lines are one pixel wide, so each segment is a rectangle in the picture.
// Its corner has x = 0 at the start and 1 at the end, and y = ±1 on either side.
const STROKE_VERTEX_SHADER = `
  const float LIFT = 1.001; // towards the eye, so that a line on a surface is not hidden by it
  attribute vec3 start, end;
  uniform float width;

  vec4 projected(vec3 point) {
    return projectionMatrix * vec4((modelViewMatrix * vec4(point, 1.0)).xyz / LIFT, 1.0);
  }

  // Moved along the segment to the near plane, if it is behind that.
  vec4 inFront(vec4 point, vec4 other) {
    float clearance = point.z + point.w;
    float otherClearance = other.z + other.w;
    if (clearance >= 0.0 || otherClearance <= 0.0) return point;
    return mix(point, other, clearance / (clearance - otherClearance));
  }

  void main() {
    vec4 a = inFront(projected(start), projected(end));
    vec4 b = inFront(projected(end), projected(start));
    vec2 stretch = vec2(projectionMatrix[1][1] / projectionMatrix[0][0], 1.0);
    vec2 along = normalize((b.xy / b.w - a.xy / a.w) * stretch + 1e-9);
    vec2 across = vec2(-along.y, along.x) / stretch * width * min(stretch.x, 1.0);
    gl_Position = mix(a, b, position.x);
    gl_Position.xy += position.y * across * gl_Position.w;
  }`;
const STROKE_FRAGMENT_SHADER = "uniform vec3 colour; void main() { gl_FragColor = vec4(colour, 1.0); }";

function strokeMesh(stroke) {
  const segments = new THREE.InstancedInterleavedBuffer(unpack(stroke.segments), 6);
  const geometry = new THREE.InstancedBufferGeometry();
  geometry.setAttribute("position", new THREE.Float32BufferAttribute([0, -1, 0, 1, -1, 0, 1, 1, 0, 0, 1, 0], 3));
  geometry.setIndex([0, 1, 2, 0, 2, 3]);
  geometry.setAttribute("start", new THREE.InterleavedBufferAttribute(segments, 3, 0));
  geometry.setAttribute("end", new THREE.InterleavedBufferAttribute(segments, 3, 3));
  geometry.instanceCount = segments.count;
  const material = new THREE.ShaderMaterial({
    uniforms: { width: { value: stroke.width }, colour: { value: colourOf(stroke.colour) } },
    vertexShader: STROKE_VERTEX_SHADER,
    fragmentShader: STROKE_FRAGMENT_SHADER,
    side: THREE.DoubleSide,
  });
  return Object.assign(new THREE.Mesh(geometry, material), { frustumCulled: false });
}
