//! Schedules affine loop nests for CPUs and GPUs.
