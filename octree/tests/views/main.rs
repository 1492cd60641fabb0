//! Pictures of hierarchies, against closed forms and against many samples of every triangle.

mod cubes;
mod culling;
mod geometry;
mod misuse;
mod models;
mod picture;
mod spheres;
mod world;
