//! Finds affine loop nests in LLVM IR and describes them.
