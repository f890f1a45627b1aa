// The camera and its controls work in three.js's axes, in which y is up.
const upright = ([x, y, z]) => new THREE.Vector3(x, z, -y);
const fromUpright = ({ x, y, z }) => new THREE.Vector3(x, -z, y);

// Keeps the team in frame in a pane of any shape, until the reader moves the camera.
class CameraRig {
  frame = 0;
  isMoved = false;

  constructor(viewer, pane, shots) {
    this.viewer = viewer;
    this.pane = pane;
    this.shots = shots;
    this.shifts = unpack(shots.shifts);
    this.follows = shots.follows;
    viewer.controls.addEventListener("start", () => (this.isMoved = true));

    // meshcat would take the window's height.
    const resize = viewer.set_3d_pane_size.bind(viewer);
    viewer.set_3d_pane_size = () => {
      if (!this.isMoved) this.reset();
      viewer.camera.fov = this.fieldOfView(this.view.aspect, this.aspect);
      resize(Math.max(pane.clientWidth, 1), Math.max(pane.clientHeight, 1));
    };
    new ResizeObserver(viewer.set_3d_pane_size).observe(pane);
    viewer.set_3d_pane_size();
  }

  get aspect() {
    return Math.max(this.pane.clientWidth, 1) / Math.max(this.pane.clientHeight, 1);
  }

  reset() {
    const { camera, controls } = this.viewer;
    const shift = this.shiftAt(this.frame);
    this.isMoved = false;
    this.view = this.viewFor(this.aspect);
    camera.fov = this.fieldOfView(this.view.aspect, this.aspect);
    camera.position.copy(upright(this.view.eye).add(shift));
    controls.target.copy(upright(this.view.target).add(shift));
    this.viewer.set_dirty();
  }

  follow(on) {
    this.follows = on;
    this.reset();
  }

  goTo(frame) {
    const step = this.shiftAt(frame).sub(this.shiftAt(this.frame));
    this.viewer.camera.position.add(step);
    this.viewer.controls.target.add(step);
    this.frame = frame;
  }

  // The present shot for a picture of another shape, as a function of the frame. Later moves do not change it.
  copy(aspect) {
    const follows = this.follows;
    let view = this.viewFor(aspect);
    let eye = upright(view.eye);
    let centre = upright(view.target);
    if (this.isMoved) {
      const shift = this.shiftAt(this.frame);
      view = this.view;
      eye = this.viewer.camera.position.clone().sub(shift);
      centre = this.viewer.controls.target.clone().sub(shift);
    }
    const camera = new THREE.PerspectiveCamera(this.fieldOfView(view.aspect, aspect), aspect);
    return (frame) => {
      const shift = this.shiftAt(frame, follows);
      const target = centre.clone().add(shift);
      camera.position.copy(eye).add(shift);
      camera.lookAt(target);
      return { camera, target };
    };
  }

  shiftAt(frame, follows = this.follows) {
    return upright(follows ? this.shifts.subarray(3 * frame, 3 * frame + 3) : [0, 0, 0]);
  }

  // The widest that fits.
  viewFor(aspect) {
    const views = this.follows ? this.shots.following : this.shots.fixed;
    return views.findLast((view) => view.aspect <= aspect) ?? views[0];
  }

  // In degrees. A picture that is narrower than the view was framed for gets a wider angle.
  fieldOfView(framedAspect, aspect) {
    return 2 * THREE.MathUtils.radToDeg(Math.atan(this.shots.slope * Math.max(1, framedAspect / aspect)));
  }
}
