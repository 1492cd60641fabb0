//! The last word of a [`ClusterNode`](farhaze_glsl::octree::ClusterNode).

use crate::prepare::lod_plan::Transition;

/// Children, triangles or spheres (16 bits), bin (7), is a cluster (1), and transition (8).
#[derive(Clone, Copy)]
pub(crate) struct Tag(pub u32);

impl Tag {
    const IS_CLUSTER: u32 = 1 << 23;

    pub fn node(children: usize, transition: Transition) -> Self {
        Self(children as u32 | u32::from(transition.0) << 24)
    }

    pub fn cluster(primitives: usize, bin: u32, transition: Transition) -> Self {
        Self(Self::node(primitives, transition).0 | bin << 16 | Self::IS_CLUSTER)
    }

    pub fn count(self) -> u32 {
        self.0 & 0xffff
    }

    pub fn bin(self) -> u32 {
        self.0 >> 16 & 127
    }

    pub fn is_cluster(self) -> bool {
        self.0 & Self::IS_CLUSTER != 0
    }

    pub fn transition(self) -> Transition {
        Transition((self.0 >> 24) as u8)
    }
}
