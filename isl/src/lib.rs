//! The part of isl that polyopt uses, behind a safe interface.
