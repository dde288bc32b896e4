# The paper's generator and losses, cut down to what one CPU core can train in a quarter of an hour.
format: 1
extends: paper
size: [640, 192]
layers: {width: 16, residuals: 4}
critic_width: 16
night: [{path: kitti_raw, simulate_night: true}]
night_stills: ["night_stills/*"]
day: [{path: kitti/sequences/01}]
stages:
  - weights: {adversarial: 1, cycle: 10, temporal: 3, stereo: 3}
    steps: 2400
    crop_px: 64
    learning_rate: 0.0005
