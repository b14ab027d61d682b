# The paper's method, for one GPU of 24 GB or more. docs/method.md says where the sizes come from.

fmri: {window: 0, choose_detrending: false}

targets:
  frames: {count: 6, size: 256}
  clip: {model: laion/CLIP-ViT-bigG-14-laion2B-39B-b160k, early_layer: 12, grid: 16}
  vae: {size: 256}
  labels:
    mask_size: 64
    captioner: Salesforce/blip-image-captioning-large
    detector: google/owlv2-base-patch16-ensemble

encoder:
  width: 1664
  heads: 16
  linear: {enabled: false}
  vit:
    patch: 16
    width: 1024
    depth: 24
    heads: 16
    start_from: {model: Fudan-fMRI/neuropictor, file: ckpt/fMRI2fMRI_UKB/checkpoint_120000.pth}
  sara: {depth: 2, subject_tokens: 4, roughness: false}
  prior: {depth: 6, sampling_steps: 20, condition_dropout: 0.2}

decoder:
  hcam: {stream_width: 1664, patch_dropout: 0.0}
  hed: {channels: 256}
  captions: {model: openai-community/gpt2, prefix_tokens: 10, finetune: true, batches: 1, samples: null}
  losses: {ventral: 1, mask: 1, motion: 1}

encoding: {labels: false}

contrast: {temperature: 0.006}

training:
  pretrain: {epochs: 20, clips: 8, subjects: 2, showings: null, learning_rate: 0.0001, weight_decay: 0.01}
  encoder: {epochs: 50, clips: 8, subjects: 2, showings: null, learning_rate: 0.0001, weight_decay: 0.01}
  decoder: {epochs: 50, clips: 8, subjects: 2, showings: null, learning_rate: 0.0001, weight_decay: 0.01}

generation: {generator: diffusion}

evaluation:
  video_classifier: MCG-NJU/videomae-base-finetuned-kinetics
  clip: timm/vit_large_patch14_clip_224.openai

hardware: {needs_gpu: true, gpus: 1}
