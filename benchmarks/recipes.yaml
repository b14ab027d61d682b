# The cohort on which recipes are compared. It is frozen: tune on seed 0, report on seeds 1 to 3.
demo:
  subjects: 3
  train: {clips: 400, repeats: 2}
  test: {clips: 300, repeats: 2}
  pretrain: {subjects: 2, images: 72}
  noise: 2.0  # two people's parcel means then correlate at 0.19, as in studyforrest
  warp_mm: 3.3  # two people's polar angles in V1 to V3 then differ by 23 degrees, as in the HCP

variants:
  paper_recipe: {}
