//! What clusters and cubes both start from: a checked model, its parts, and where each changes form.

pub(crate) mod lod_plan;
pub(crate) mod merged;
pub(crate) mod parts;
