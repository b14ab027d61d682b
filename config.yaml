# Every setting, with its default. A preset (workflow/presets) overrides this file, and your
# --configfile or --config overrides both. A pretrained `model` is a hub name or a folder.

runs: []  # one run table or several; none runs the simulated demo
preset: small  # small, paper or best
seed: 0
method: vcflow  # or ridge, nearest, mean, or the path of your own Python file
folds: null  # null leaves out one person at a time; a number puts people in that many groups
holdout: {share: 0.2}  # the end of each film that is for testing, where a run's split is `both`

fmri:
  roi_scheme: A  # which of `schemes` assigns visual areas to streams
  schemes:  # HCP-MMP areas, from the 31 named here (paper A.3)
    A:
      early: [V1, V2, V3, V4]
      ventral: [FFC, PIT, V8, VMV1, VMV2, VMV3, VVC, PHA1, PHA2, PHA3, TE2p]
      dorsal: [V3A, V3B, V6, V6A, V7, IPS1, LO1, LO2, LO3, FST, MT, MST, V3CD, V4t, PH, IP0]
    B:
      early: [V1, V2, V3, V4]
      ventral: [FFC, PIT, V8, VMV1, VMV2, VMV3, VVC, PHA1, PHA2, PHA3, TE2p, LO1, LO2, LO3, PH]
      dorsal: [V3A, V3B, V6, V6A, V7, IPS1, FST, MT, MST, V3CD, V4t, IP0]
  detrend_order: 4  # polynomial removed from each run; at most 1, plus 1 for each 150 s
  choose_detrending: true  # each fold may lower that order, if held-out training clips gain by it
  confounds: [trans_x, trans_y, trans_z, rot_x, rot_y, rot_z]  # columns of a run's `confounds` file
  lag_seconds: 6  # haemodynamic delay
  window: 2  # steps of 2 s on each side of the lag, whose responses the linear path weighs too

targets:
  frames:
    count: 3  # per 2 s clip; the key frame is the middle one, or the one before the middle
    size: 224  # pixels; the whole picture is scaled to this square
  clip:
    model: timm/vit_base_patch32_clip_224.openai  # in open_clip's format
    early_layer: 3  # the block, from 1, that the early stream aligns to
    grid: 4  # patch tokens are averaged down to grid x grid
  vae:
    model: stabilityai/sd-vae-ft-mse
    size: 64  # pixels of the blurry video
  labels:
    mask_size: 16
    captioner: null  # a vision-language model; null composes captions from the concepts
    detector: null  # an OWL-ViT or OWLv2 that finds the concepts, for `segmenter` to outline
    segmenter: facebook/sam-vit-base
    patch_model: facebook/dinov2-small  # finds the key object where there is no detector
    concepts:
      actors:  # first in line to be the key object
        [person, child, cat, dog, horse, cow, bird, fish, insect, reptile, wild animal]
      objects:
        [car, truck, motorcycle, bicycle, train, airplane, boat, ball, cup, bottle, dish of food,
         fruit, flower, book, clock, coin, piece of furniture, screen, machine, tool, toy,
         musical instrument, sign, planet]
      backgrounds:  # never the key object
        [sky, starry night, sea, river, beach, mountain, forest, grass, rocks, snow, street,
         building, wall, room, crowd, sports field]
  label_table: null  # your own captions and concepts; see docs/own-data.md

encoder:  # flat map to CLIP tokens; a loss weight of 0 turns that loss off
  width: 128  # of the tokens in SARA, the prior and HCAM
  heads: 4
  linear:  # ridge regression to a short code, which denoises the ViT's input; not in the paper
    enabled: true
    components: 512  # principal components of the responses that it reads
    rank: 32  # numbers in the code
  vit:
    patch: 32
    width: 128
    depth: 1
    heads: 4
    start_from: null  # or the `model` and `file` of an fMRI-PTE checkpoint
  sara:
    enabled: true
    depth: 1
    subject_tokens: 2
    roughness: true  # with `linear`, the subject tokens read how neighbouring vertices differ
  prior:
    enabled: true
    depth: 1
    timesteps: 100  # of the cosine noise schedule
    sampling_steps: 4
    condition_dropout: 0.0
  losses: {align: 1, subject: 1, generic: 1, prior: 30}  # Eq. 4, 6, 5 and 11

decoder:  # CLIP tokens and the three streams to captions, concepts, masks and blurry video
  code_width: 256  # of the network that adds the linear path's code to the tokens; 0 for none
  hcam:
    enabled: true
    stream_tokens: 16  # from each stream's linear head
    stream_width: 8
    patch_dropout: 0.5  # the share of training samples that do not see the prior's patch tokens
  hed:
    enabled: true  # false turns off its four tasks; the blurry video is then read from fixed features
    progressive: true  # Eq. 13
    channels: 32  # of the text-driven video decoder
  captions:
    model: distilbert/distilgpt2
    prefix_tokens: 2
    finetune: false  # false trains only the prefix
    batches: 0.25  # the share of training batches that have a caption loss
    samples: 3  # of such a batch that enter it; null for all
  losses:
    {early: 1, ventral: 4, dorsal: 1, text: 0.25, caption: 1, concept: 1, mask: 3, motion: 10}

encoding:  # scores a response against any clip, for identification and confidence; not in the paper
  labels: true  # captions and concepts come from it; false takes HED's

contrast:  # BiMixCo, Eq. 9 and 10
  temperature: 0.03
  mixed_share: 0.5  # of the samples in a batch; 0 gives plain symmetric InfoNCE
  beta: 0.15

training:
  subjects: others  # or own: the held-out person's training runs instead, as in the paper's Table 4
  people: null  # learn from at most this many of the others, drawn by `seed`; null for all
  use_pretraining: true  # start from the `pretrain` rows, if there are any
  cross_fit: false  # the decoder trains on tokens from two more encoders, which never saw the clip
  validation: {share: 0.1, gap_seconds: 20}  # of the training clips; kept this far from the others
  # A batch holds the same `clips` for up to `subjects` people. An epoch takes each clip up to
  # `showings` times, from people and repeats drawn at random; null takes them all.
  pretrain: {epochs: 4, clips: 16, subjects: 4, showings: 4, learning_rate: 0.002, weight_decay: 0.05}
  encoder: {epochs: 4, clips: 16, subjects: 2, showings: 4, learning_rate: 0.002, weight_decay: 0.05}
  decoder: {epochs: 8, clips: 24, subjects: 1, showings: 4, learning_rate: 0.004, weight_decay: 0.05}

calibration_minutes: 0  # of the held-out person's training runs, to align them with the others

generation:
  generator: blurry  # the blurry video itself; library, which retrieves clips; or diffusion
  library: []  # folders of videos and images to search, besides the training stimuli
  jobs: 1  # that a subject's test clips are shared between
  diffusion:
    base: stable-diffusion-v1-5/stable-diffusion-v1-5
    motion: guoyww/animatediff-motion-adapter-v1-5-3
    # The domain adapter that `motion` was trained with, or another LoRA in its layout, or null.
    lora: {model: guoyww/animatediff, file: v3_sd15_adapter.ckpt}
    lora_scale: 1.0
    control: guoyww/animatediff-sparsectrl-rgb
    motion_norm: frame  # GroupNorm in `motion` and `control`, as trained; or clip, as in diffusers
    # Turns a CLIP embedding into a picture; it must belong to targets.clip.model.
    image_prompt: {model: h94/IP-Adapter, file: models/ip-adapter_sd15_vit-G.safetensors}
    lightning:
      model: ByteDance/AnimateDiff-Lightning
      file: animatediff_lightning_4step_diffusers.safetensors
    sampler: ddim  # or lightning, which takes the place of `motion` and `lora`, without guidance
    steps: 25
    spacing: leading  # of DDIM's timesteps; or linspace, whose last step does nothing
    lightning_steps: 4
    guidance: 8.5
    strength: 0.7  # the share of the steps that run: 0 keeps the blurry video, 1 all but drowns it
    lightning_strength: 1.0  # lightning's own: 0.75 runs 3 of its 4 steps; null for `strength`
    negative_prompt: >-  # what guidance steers away from
      illustration, painting, cartoon, anime, computer graphics, lettering, watermark, badly
      framed, out of focus, poor quality, compression artifacts, repeated subject, distorted face,
      distorted hands, malformed body, wrong number of limbs or fingers
    frames: 16  # of each 2 s clip
    image_size: 512  # of the control image, before it is scaled to the video
    image_steps: 25
    image_prompt_scale: 0.5  # how strongly the CLIP embedding also steers the video directly
    control_scale: 1.0
    control_frames: []  # frames, from 0, that get a control image besides the key frame

evaluation:
  frame_classifier: google/vit-base-patch16-224
  video_classifier: null  # a Kinetics-400 VideoMAE; null asks the CLIP below for those classes
  clip: timm/vit_base_patch32_clip_224.openai  # for CLIP-pcc

demo:  # the simulated cohort, used when `runs` is empty
  seed: 0
  subjects: 3
  train: {clips: 192, repeats: 2}
  test: {clips: 60, repeats: 4}
  pretrain: {subjects: 2, images: 72}  # other people, who look at still images; 0 subjects for none
  noise: 1.0  # standard deviation, against a signal of 1
  warp_mm: 2.0  # how far each person's maps lie from the template

hardware:  # changing these reruns nothing
  needs_gpu: false  # refuse to run a model stage without a usable GPU
  gpus: 0  # that a training job asks a cluster for; other model jobs ask for at most one
  processes: null  # that share each training batch; null for one on each GPU asked for
  micro_batch: null  # clips that pass through the model at a time, to save memory; null for all
  compile: false  # torch.compile for training and diffusion; it takes minutes to start
  generation_batch: 4  # clips that the diffusion generator makes at a time
  max_hours: 12  # the most that one job asks a cluster for; longer work goes on in further jobs
  checkpoint_minutes: 10  # at least, between checkpoints of training; 0 for one after each epoch

# Each variant overrides some settings. Its results go to results/variants/NAME/SUBJECT/.
variants:
  neurons:  # Table 1's NEURONS*: HED on one global feature, with no SARA, HCAM or pretraining
    training: {use_pretraining: false}
    encoder: {sara: {enabled: false}}
    decoder: {hcam: {enabled: false}}
  library: {generation: {generator: library}}
  scheme_b: {fmri: {roi_scheme: B}}
  subject_specific: {training: {subjects: own}}
  calibrated: {method: vcflow, calibration_minutes: 8, encoder: {linear: {enabled: true}}}
  brain_model:
    training: {use_pretraining: false}
    encoder: {sara: {enabled: false}}
    decoder: {hcam: {enabled: false}, hed: {enabled: false}}
  with_pretraining:
    encoder: {sara: {enabled: false}}
    decoder: {hcam: {enabled: false}, hed: {enabled: false}}
  with_hcam: {encoder: {sara: {enabled: false}}, decoder: {hed: {enabled: false}}}
  with_sara: {decoder: {hed: {enabled: false}}}
  sara_align: {encoder: {losses: {subject: 0, generic: 0}}}
  sara_align_subject: {encoder: {losses: {generic: 0}}}
  hed_caption: {decoder: {hed: {progressive: false}, losses: {concept: 0, mask: 0, motion: 0}}}
  hed_concept: {decoder: {hed: {progressive: false}, losses: {mask: 0, motion: 0}}}
  hed_mask: {decoder: {hed: {progressive: false}, losses: {motion: 0}}}
  hed_motion: {decoder: {hed: {progressive: false}}}

# Each is a table, results/NAME.tsv, of these variants and the main model on the first subject.
experiments:
  table1: {variants: [neurons], every_subject: true}
  table2: {variants: [brain_model, with_pretraining, with_hcam, with_sara]}
  table3: {variants: [scheme_b]}
  table4: {variants: [subject_specific], every_subject: true}
  table5: {variants: [sara_align, sara_align_subject]}
  table6: {variants: [hed_caption, hed_concept, hed_mask, hed_motion]}
