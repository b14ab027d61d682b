"""The paper's three streams, and the HCP-MMP areas that they are made of (A.3)."""

STREAMS = ("early", "ventral", "dorsal")
VISUAL_AREAS = (
    *("V1", "V2", "V3", "V4", "FFC", "PIT", "V8", "VMV1", "VMV2", "VMV3", "VVC", "PHA1", "PHA2"),
    *("PHA3", "TE2p", "V3A", "V3B", "V6", "V6A", "V7", "IPS1", "LO1", "LO2", "LO3", "FST", "MT"),
    *("MST", "V3CD", "V4t", "PH", "IP0"),
)
