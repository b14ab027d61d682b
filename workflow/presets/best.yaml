# `paper`, with the changes that measured better at the size of `small`: see docs/results.md.
preset: paper

fmri: {window: 2, choose_detrending: true}

encoding: {labels: true}

encoder:
  linear: {enabled: true, components: 2048, rank: 128}
  sara: {roughness: true}

decoder:
  hcam: {stream_width: 832}  # half, which pays for the weights that read the code
