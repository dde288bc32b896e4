# The two-frame model, models/light.safetensors.
format: 1
generator: light
stills:
  - {files: "kitti/sequences/00/image_0/*", weight: 3}
  - {files: "kitti/sequences/01/image_0/*", weight: 0.7}
  - {files: "kitti_raw/*/*_sync/image_02/data/*", weight: 2}
  - {files: "camvid/*", weight: 2}
  - {files: "nuimages_day/*", weight: 2, scale: 0.7}
  - {files: "robotcar_day/*", weight: 0.8, scale: 0.8}
  - {files: "euroc_mh01/cam0/data/*", weight: 0.7}
  - {files: "tartanair/*", weight: 0.4}
  - {files: "lol/Train/high/*", weight: 0.8}
  - {files: "lol/Train/high/*", dark: lol/Train/low, weight: 0.7}
critic_width: 16
night: [{path: kitti_raw, simulate_night: true}, {path: tsukuba}]
night_stills: ["night_stills/*", "nuimages_night/*"]
day: [{path: kitti/sequences/01}]
stages:
  # Single pairs are cheapest, so most of the denoising is learned on them, with a gentle target.
  - weights: {supervised: 1, grid: 0.5, stereo: 0.3}
    steps: 18000
    optimiser: muon
    learning_rate: 0.005
    decay_share: 0.8
    simulated_frames: 1
    <<: &gentle {contrast: {3.3: 0.45, 5.2: 0}, softening_px: {3.3: 0, 5.2: 1.3}}
  # The decoder learns what the previous pair is good for.
  - weights: {supervised: 1, grid: 0.5, stereo: 0.25, temporal: 0.1}
    steps: 3000
    optimiser: muon
    learning_rate: 0.002
    decay_share: 1
    simulated_frames: 3
    simulated_batch: 6
    <<: *gentle
  # Fine grain leaves room for more contrast, which real night needs.
  - weights: {supervised: 1, grid: 1, stereo: 0.25}
    steps: 14000
    optimiser: muon
    learning_rate: 0.0025
    decay_share: 0.9
    contrast: {3.3: 1.2, 4.7: 0}
    softening_px: {3.3: 0, 4.7: 1.3}
  # The default target: no halos on clean images, and enough corners in the darkest ones.
  - weights: {supervised: 1, grid: 1, stereo: 0.15}
    steps: 3000
    optimiser: muon
    learning_rate: 0.0012
    decay_share: 1
  # The paper's objective, anchored by the terms that trained the model so far.
  - weights: {supervised: 200, grid: 200, adversarial: 1, cycle: 10, temporal: 3, stereo: 24}
    steps: 200
    decay_share: 1
    crop_px: 128
    int8: true
