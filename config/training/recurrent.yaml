# The shipped model. models/README.md says what goes in each folder.
format: 1
generator: recurrent
stills:
  - {files: "kitti_00/*", weight: 3, video: true}
  - {files: "kitti_raw/*", weight: 1.5, video: true}
  - {files: "pandaset_front/*", weight: 1, video: true}
  - {files: "pandaset_front_left/*", weight: 0.7, video: true}
  - {files: "robotcar_day/*", weight: 1, video: true}
  - {files: "davis_bus/*", weight: 0.5, video: true}
  - {files: "nuimages_day/*", weight: 2.5}
stages:
  - weights: &weights {supervised: 1, grid: 1, temporal: 0.3, stereo: 0.3}
    steps: 4000
    optimiser: muon
    learning_rate: 0.004
    decay_share: 0.4
    simulated_batch: 16
    simulated_crop_px: 320
    recurrent_frames: 6
  - weights: *weights
    steps: 4001
    optimiser: muon
    learning_rate: 0.003
    decay_share: 0.7
    simulated_batch: 12
    simulated_crop_px: 320
    recurrent_frames: 14
