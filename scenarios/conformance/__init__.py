"""The checks that a scenario's density, sampler and shortcuts say one thing."""
