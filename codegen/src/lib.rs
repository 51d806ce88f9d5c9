//! Writes polyopt's plans as LLVM IR, objects and GPU code.
