//! What is drawn near the eye: clusters of triangles or spheres, at several levels of detail.

mod clusters;
mod patch;
mod simplify;
mod spheres;

mod tree;

pub(crate) use clusters::Clusters;

pub(crate) use tree::pack;
