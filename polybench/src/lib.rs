//! Builds, checks and times PolyBench with any compiler.
