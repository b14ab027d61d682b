"""The paper's own figures on cc2017, shown beside ours when that is the data set.

They seem to come from the code that `published_protocol` follows.
"""

COLUMNS = ("frame_50way", "frame_2way", "ssim", "psnr", "video_50way", "video_2way", "clip_pcc")
TEST_STIMULI = ["test1", "test2", "test3", "test4", "test5"]
TEST_CLIPS = 1200

METHODS = {"": "VCFlow", "neurons": "NEURONS*", "subject_specific": "NEURONS"}  # by variant

# By variant and subject, from Tables 1 to 6.
FIGURES = {
    ("", "sub1"): (0.142, 0.786, 0.389, 10.469, 0.189, 0.848, 0.944),
    ("", "sub2"): (0.132, 0.776, 0.424, 10.629, 0.180, 0.843, 0.937),
    ("", "sub3"): (0.147, 0.776, 0.375, 10.335, 0.178, 0.845, 0.940),
    ("neurons", "sub1"): (0.097, 0.743, 0.377, 9.200, 0.155, 0.829, 0.926),
    ("neurons", "sub2"): (0.106, 0.755, 0.385, 10.000, 0.168, 0.843, 0.936),
    ("neurons", "sub3"): (0.100, 0.749, 0.378, 9.636, 0.160, 0.836, 0.931),
    ("brain_model", "sub1"): (0.113, 0.731, 0.401, 9.720, 0.126, 0.813, 0.908),
    ("with_pretraining", "sub1"): (0.104, 0.750, 0.382, 9.866, 0.153, 0.818, 0.918),
    ("with_hcam", "sub1"): (0.118, 0.759, 0.357, 9.583, 0.147, 0.824, 0.919),
    ("with_sara", "sub1"): (0.124, 0.772, 0.389, 10.442, 0.152, 0.831, 0.934),
    ("scheme_b", "sub1"): (0.124, 0.719, 0.353, 9.366, 0.098, 0.806, 0.913),
    ("subject_specific", "sub1"): (0.206, 0.810, 0.373, 9.591, 0.254, 0.862, 0.932),
    ("subject_specific", "sub2"): (0.214, 0.810, 0.353, 9.502, 0.252, 0.860, 0.933),
    ("subject_specific", "sub3"): (0.210, 0.817, 0.369, 9.488, 0.278, 0.868, 0.937),
    ("sara_align", "sub1"): (0.0752, 0.682, 0.392, 9.090, 0.0967, 0.773, 0.903),
    ("sara_align_subject", "sub1"): (0.107, 0.750, 0.368, 9.983, 0.139, 0.817, 0.924),
    ("hed_caption", "sub1"): (0.100, 0.726, 0.356, 9.370, 0.128, 0.814, 0.907),
    ("hed_concept", "sub1"): (0.082, 0.711, 0.360, 10.197, 0.146, 0.823, 0.970),
    ("hed_mask", "sub1"): (0.132, 0.789, 0.408, 10.737, 0.164, 0.841, 0.942),
    ("hed_motion", "sub1"): (0.113, 0.760, 0.383, 10.123, 0.152, 0.824, 0.926),
}
