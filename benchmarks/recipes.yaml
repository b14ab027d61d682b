# The cohort on which recipes are compared. It is frozen: tune on seed 0, report on seeds 1 to 3.
demo:
  subjects: 3
  train: {clips: 400, repeats: 2}
  test: {clips: 300, repeats: 2}
  pretrain: {subjects: 2, images: 72}
  noise: 2.0  # two people's parcel means then correlate at 0.19, as in studyforrest
  warp_mm: 3.3  # two people's polar angles in V1 to V3 then differ by 23 degrees, as in the HCP

# Retrieval does not read captions, masks or frames, so no recipe spends time on them here.
targets: {vae: {size: 32}}
decoder: {losses: {caption: 0, mask: 0}}

# Each adds to the one before it. The third is `small` as it stands.
variants:
  paper_recipe:
    fmri: {window: 0, choose_detrending: false}
    encoder: {linear: {enabled: false}}
    decoder: {hcam: {stream_width: 32}}
    contrast: {temperature: 0.1}
    training: {encoder: {epochs: 10}, decoder: {clips: 16, subjects: 2}}
  linear_path: {fmri: {window: 0}}
  window: {}
  calibrated: {calibration_minutes: 8}
