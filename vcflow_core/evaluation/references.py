"""What a methods paragraph cites, and the acknowledgements that the data ask for."""

REFERENCES = {
    "Allen et al., 2022": "Allen EJ, St-Yves G, Wu Y, et al. (2022). A massive 7T fMRI dataset to "
    "bridge cognitive neuroscience and artificial intelligence. *Nature Neuroscience* 25, 116-126. "
    "https://doi.org/10.1038/s41593-021-00962-x",
    "Glasser et al., 2016": "Glasser MF, Coalson TS, Robinson EC, et al. (2016). A multi-modal "
    "parcellation of human cerebral cortex. *Nature* 536, 171-178. "
    "https://doi.org/10.1038/nature18933",
    "Guo et al., 2023": "Guo Y, Yang C, Rao A, et al. (2023). AnimateDiff: animate your "
    "personalized text-to-image diffusion models without specific tuning. "
    "https://arxiv.org/abs/2307.04725",
    "Lu et al., 2026": "Lu J, Wang H, Zhang Q, Li X (2026). A cognitive process-inspired "
    "architecture for subject-agnostic brain visual decoding. *ICLR*. "
    "https://arxiv.org/abs/2511.02565",
    "Mölder et al., 2021": "Mölder F, Jablonski KP, Letcher B, et al. (2021). Sustainable data "
    "analysis with Snakemake. *F1000Research* 10, 33. "
    "https://doi.org/10.12688/f1000research.29032.2",
    "Radford et al., 2021": "Radford A, et al. (2021). Learning transferable visual models from "
    "natural language supervision. https://arxiv.org/abs/2103.00020",
    "Rombach et al., 2022": "Rombach R, Blattmann A, Lorenz D, Esser P, Ommer B (2022). "
    "High-resolution image synthesis with latent diffusion models. *CVPR*. "
    "https://arxiv.org/abs/2112.10752",
    "Wen et al., 2018": "Wen H, Shi J, Zhang Y, Lu KH, Cao J, Liu Z (2018). Neural encoding and "
    "decoding with deep learning for dynamic natural vision. *Cerebral Cortex* 28, 4136-4160. "
    "https://doi.org/10.1093/cercor/bhx268",
}

# The atlas and the surfaces are HCP's, so every run owes this, in these words.
HCP = (
    "Data were provided in part by the Human Connectome Project, WU-Minn Consortium (Principal "
    "Investigators: David Van Essen and Kamil Ugurbil; 1U54MH091657) funded by the 16 NIH "
    "Institutes and Centers that support the NIH Blueprint for Neuroscience Research; and by the "
    "McDonnell Center for Systems Neuroscience at Washington University."
)

# By a pattern in the path of an input file: how to name the data set, and what it asks for.
DATA_SETS = {
    r"video_fmri_dataset/|subject\d/fmri/(?:seg|test)\d+/": (
        "cc2017 (Wen et al., 2018; https://doi.org/10.4231/R7SF2TCW)",
        None,
    ),
    r"nsddata|_NSD\.hdf5|[lr]h\.betas_session\d+\.mgh": (
        "the Natural Scenes Dataset (Allen et al., 2022)",
        "Collection of the NSD dataset was supported by NSF IIS-1822683 and NSF IIS-1822929.",
    ),
}
