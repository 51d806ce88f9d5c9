//! The plain data that passes between polyopt's stages.
