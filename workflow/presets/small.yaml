# Small real models for any CPU. These are the defaults of config.yaml, so nothing is overridden.
{}
