//! Cuts a prototype's bulk into pages, and points its head at them.
//!
//! A page is one group of clusters, or neighbouring blocks of one level of cubes. It names the
//! coarser pages that stand in for it, and is resident only while they are. So the clusters that
//! are resident always form a crack-free surface, and missing cubes are replaced by the next best.

use farhaze_glsl::octree::{
    BLOCK_SIDE, ClusterNode, CubeLevel, PAGE_OFFSET_BITS, ROOT_CLUSTER, SURFACE_SPHERES, Vertex,
};
use nalgebra::Vector3;
use rustc_hash::FxHashMap;

use crate::bounds::spatial_chunks;
use crate::error::{Error, within};

use crate::fhz::check;
use crate::pool::{Pool, Texel, texels_of};
use crate::prototype::{Prototype, Tag, block_counts, block_place, has_bricks};

/// A page of cubes is closed once it has this many texels.
const CUBE_PAGE_TEXELS: u32 = 3072;
/// A prototype's coarsest geometry, and its coarsest cubes, each stay resident up to this share of
/// its bulk, or up to this many texels if that is more.
const PINNED_SHARE: usize = 48;
const PINNED_TEXELS: usize = 512;
/// Rays that miss a page of cubes go on this many levels up.
const FALLBACK_LEVELS: usize = farhaze_glsl::octree::FALLBACK_LEVELS as usize;

/// A page that is not yet in a file.
#[derive(Default)]
pub(super) struct PageDraft {
    pub texels: Pool,
    /// Earlier pages of the same prototype.
    pub needs: Vec<u32>,
    /// Whether it is always resident.
    pub pinned: bool,
}

/// A prototype's pages, coarser before finer, and its head with addresses in them.
pub(super) fn paginate(prototype: &Prototype) -> Result<(Pool, Vec<PageDraft>), Error> {
    let (groups, levels) = (groups(prototype), prototype.levels().collect::<Vec<_>>());
    let blocks: Vec<_> = levels.iter().map(|level| blocks(&prototype.head, level)).collect();
    let of_clusters = groups.iter().flat_map(|group| &group.clusters).map(|(_, c)| c.vertices);
    let mut starts: Vec<u32> =
        of_clusters.chain(blocks.iter().flatten().map(|b| b.start)).collect();
    starts.push(prototype.bulk.end());
    starts.sort_unstable();
    let allowance = (prototype.bulk.0.len() / PINNED_SHARE).max(PINNED_TEXELS);
    let (head, pages) = (prototype.head.clone(), Vec::new());
    let mut paginator = Paginator { bulk: &prototype.bulk.0, starts, allowance, head, pages };
    paginator.cut_geometry(&groups)?;
    paginator.cut_cubes(&levels, blocks)?;
    for page in &mut paginator.pages {
        page.texels.align(texels_of::<Vertex>());
        page.needs.sort_unstable();
        page.needs.dedup();
    }
    Ok((paginator.head, paginator.pages))
}

/// Clusters that are replaced together, with their addresses in the head.
struct PackedGroup {
    node: ClusterNode,
    clusters: Vec<(u32, ClusterNode)>,
}

impl PackedGroup {
    fn is_root(&self) -> bool {
        self.node.error == f32::INFINITY
    }

    /// Whether it is triangles of a surface, which cubes would replace badly from near.
    fn is_solid(&self) -> bool {
        let tag = Tag(self.clusters[0].1.tag);
        tag.transition().is_solid() && tag.bin() / 3 != SURFACE_SPHERES
    }
}

/// What a group shares with the clusters that replace it, given any cluster of either.
fn identity(node: &ClusterNode, cluster: &ClusterNode) -> ([u32; 4], u32, u32, u8) {
    let tag = Tag(cluster.tag);
    (node.error_bounds.map(f32::to_bits), node.error.to_bits(), tag.bin(), tag.transition().0)
}

/// Coarser groups come before those that they replace.
fn groups(prototype: &Prototype) -> Vec<PackedGroup> {
    let (head, root) = (&prototype.head, prototype.header().clusters);
    let mut pending: Vec<ClusterNode> = (root != 0).then(|| head.read(root)).into_iter().collect();
    let mut groups = Vec::new();
    while let Some(node) = pending.pop() {
        let children: Vec<_> = prototype.children(&node).collect();
        if Tag(children[0].1.tag).is_cluster() {
            groups.push(PackedGroup { node, clusters: children });
        } else {
            pending.extend(children.into_iter().map(|(_, child)| child));
        }
    }
    // Neither is negative, so their bits sort as they do.
    let rank = |node: &ClusterNode| [node.error.to_bits(), node.error_bounds[3].to_bits()];
    groups.sort_by_key(|group| std::cmp::Reverse(rank(&group.node)));
    groups
}

/// A block that has bricks.
struct FullBlock {
    place: Vector3<u32>,
    /// Its entry in the head, and its data in the bulk.
    entry: u32,
    start: u32,
}

fn blocks(head: &Pool, level: &CubeLevel) -> Vec<FullBlock> {
    let counts = block_counts(level);
    let block = |index: u32| {
        let entry = level.blocks + index;
        let (block, place) = (head.0[entry as usize], block_place(index, counts));
        has_bricks(&block).then_some(FullBlock { place, entry, start: block[2] })
    };
    (0..counts.product()).filter_map(block).collect()
}

struct Paginator<'a> {
    bulk: &'a [Texel],
    /// Where each cluster and block begins, in order. It ends where the next one begins.
    starts: Vec<u32>,
    allowance: usize,
    head: Pool,
    pages: Vec<PageDraft>,
}

impl<'a> Paginator<'a> {
    fn data(&self, start: u32) -> &'a [Texel] {
        let end = self.starts[self.starts.partition_point(|&other| other <= start)];
        &self.bulk[start as usize..end as usize]
    }

    /// Copies what begins at `start` into a page, and returns its address there.
    fn copy(&mut self, start: u32, page: usize) -> Result<u32, Error> {
        let data = self.data(start);
        let offset = self.pages[page].texels.push(data);
        within("texels in a page", offset.into(), (1 << PAGE_OFFSET_BITS) - 1024)?;
        within("pages of one model", page as u64, u64::from(!ROOT_CLUSTER >> PAGE_OFFSET_BITS))?;
        Ok((page as u32) << PAGE_OFFSET_BITS | offset)
    }

    fn cut_geometry(&mut self, groups: &[PackedGroup]) -> Result<(), Error> {
        let root_texels = |only_solid: bool| -> usize {
            let roots = groups.iter().filter(|g| g.is_root() && (g.is_solid() || !only_solid));
            roots.flat_map(|root| &root.clusters).map(|(_, c)| self.data(c.vertices).len()).sum()
        };
        let [pins_all, pins_solid] = [false, true].map(|only| root_texels(only) <= self.allowance);
        let mut page_of = FxHashMap::default();
        let mut own_pages = Vec::new();
        for group in groups {
            let pinned = group.is_root() && (pins_all || pins_solid && group.is_solid());
            let mut fresh = || {
                self.pages.push(PageDraft { pinned, ..PageDraft::default() });
                self.pages.len() - 1
            };
            // Groups that their replacements cannot tell apart must come and go together.
            let key = identity(&group.node, &group.clusters[0].1);
            let page =
                if group.is_root() { fresh() } else { *page_of.entry(key).or_insert_with(fresh) };
            own_pages.push(page);
        }
        for (group, page) in groups.iter().zip(own_pages) {
            for &(address, cluster) in &group.clusters {
                let finer = page_of.get(&identity(&cluster, &cluster)).copied().unwrap_or(page);
                if finer != page {
                    check(finer > page, "a cluster is finer than those that it replaces")?;
                    self.pages[finer].needs.push(page as u32);
                }
                self.pages[page].texels.align(texels_of::<Vertex>());
                let vertices = self.copy(cluster.vertices, page)?;
                let indices = vertices % (1 << PAGE_OFFSET_BITS) + cluster.first - cluster.vertices;
                let first = (finer as u32) << PAGE_OFFSET_BITS | indices;
                let vertices = vertices | if group.is_root() { ROOT_CLUSTER } else { 0 };
                self.head.write(address, &[ClusterNode { first, vertices, ..cluster }]);
            }
        }
        Ok(())
    }

    fn cut_cubes(
        &mut self,
        levels: &[CubeLevel],
        blocks: Vec<Vec<FullBlock>>,
    ) -> Result<(), Error> {
        let (first_page, mut so_far) = (self.pages.len(), 0);
        for (index, mut blocks) in blocks.into_iter().enumerate().rev() {
            so_far += blocks.iter().map(|block| self.data(block.start).len()).sum::<usize>();
            let pinned = so_far <= self.allowance || index + 1 == levels.len();
            let coarser = &levels[(index + FALLBACK_LEVELS).min(levels.len() - 1)];
            // This sorts them so that neighbours are near.
            spatial_chunks(&mut blocks, 1, &|block| block.place.cast());
            let mut is_open = pinned && self.pages.len() > first_page;
            for block in blocks {
                if !is_open || self.pages[self.pages.len() - 1].texels.end() >= CUBE_PAGE_TEXELS {
                    self.pages.push(PageDraft { pinned, ..PageDraft::default() });
                    is_open = true;
                }
                let page = self.pages.len() - 1;
                self.head.0[block.entry as usize][2] = self.copy(block.start, page)?;
                if !pinned {
                    let needs = self.pages_over(&block, &levels[index], coarser);
                    self.pages[page].needs.extend(needs);
                }
            }
        }
        Ok(())
    }

    /// The pages of a `coarser` level, which is already cut, that hold the inside of a block.
    fn pages_over(&self, block: &FullBlock, level: &CubeLevel, coarser: &CubeLevel) -> Vec<u32> {
        let (counts, side) = (block_counts(coarser), BLOCK_SIDE as f32);
        let page_at = |corner: u32| {
            let within = Vector3::from_fn(|axis, _| 0.25 + 0.5 * (corner >> axis & 1) as f32);
            let in_model =
                (block.place.cast() + within) * side * level.cell + Vector3::from(level.origin);
            let place = (in_model - Vector3::from(coarser.origin)) / (side * coarser.cell);
            let place = place.zip_map(&counts, |place, count| (place as u32).min(count - 1));
            let entry = coarser.blocks + place.x + counts.x * (place.y + counts.y * place.z);
            let block = self.head.0[entry as usize];
            has_bricks(&block).then_some(block[2] >> PAGE_OFFSET_BITS)
        };
        (0..8).filter_map(page_at).collect()
    }
}
