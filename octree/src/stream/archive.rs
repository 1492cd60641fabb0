//! A hierarchy as a section of an `.fhz` file: what is always on the device, and a list of pages.

use std::io::{Seek, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use farhaze_glsl::octree::PrototypeHeader;
use rayon::prelude::*;

use super::deferred::{self, DeferredTrees};
use super::paginate::paginate;
use super::residency::Page;
use super::{ARENAS, BULK};
use crate::error::{Error, require, within};
use crate::fhz::{self, Reader, Span, Writer, check, chunk};
use crate::materials::MaterialTable;
use crate::model::Instance;
use crate::pool::{Pool, Texel};
use crate::prototype::{Prototype, PrototypeInfo};
use crate::scene_pools::ScenePools;
use crate::world::{World, WorldInfo};

/// Changes with the meaning of anything that this module stores, prototypes apart.
const VERSION: u32 = 2;
/// The shaders count pages of texture in floats.
const MOST_PAGES: u64 = 1 << 24;

/// A page of bulk is compressed in items of a vertex's size.
pub(super) type BulkItem = [Texel; 2];

/// The section's name says how it is encoded, so a release finds only what it can draw.
fn section_name() -> String {
    format!("baked {VERSION}.{}.{}", Prototype::VERSION, size_of::<Directory>())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Directory {
    pub info: WorldInfo,
    pool: Span,
    world: Span,
    pub(super) deferred: deferred::DeferredSpan,
    infos: Span,
    pages: Span,
    /// The pages that each page needs, one list after another.
    needs: Span,
    pub instance_count: u32,
    pub classic: u32,
    pub emissive: u32,
    pub textures: [u32; 5],
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct PageRecord {
    offset: u64,
    /// Texels of bulk, or 1 for a page of an atlas.
    size: u32,
    arena: u32,
    pinned: u32,
    need_count: u32,
}

/// Writes a hierarchy for [`Hierarchy::open`](crate::Hierarchy::open), a prototype at a time. It
/// keeps about a hundredth of each, so the whole may be far larger than memory.
#[derive(Default)]
pub struct Archiver {
    /// Each prototype without its bulk, and with only the cubes that world cubes are baked from.
    heads: Vec<Prototype>,
    coarse: Vec<Prototype>,
    pages: Vec<PageRecord>,
    needs: Vec<u32>,
    /// The identity of the writer that has its pages.
    file: Option<Arc<()>>,
}

impl Archiver {
    /// Writes the next prototype's pages. Instances name prototypes in the order of these calls.
    ///
    /// # Errors
    /// If writing fails, or `writer` is not that of the earlier calls.
    pub fn add(
        &mut self,
        writer: &mut Writer<impl Write + Seek>,
        prototype: &Prototype,
    ) -> Result<(), Error> {
        self.check_writer(writer)?;
        let ((head, drafts), first) = (paginate(prototype)?, self.pages.len() as u32);
        let pack = |texels: &Pool| chunk::pack::<BulkItem>(bytemuck::cast_slice(&texels.0));
        let chunks: Vec<_> = drafts.par_iter().map(|draft| pack(&draft.texels)).collect();
        for (draft, chunk) in drafts.iter().zip(chunks) {
            let needs = draft.needs.iter().map(|need| first + need).collect();
            let page = Page { arena: BULK, size: draft.texels.end(), pinned: draft.pinned, needs };
            self.note(page, writer.append(&chunk)?);
        }
        let (members, materials) = (prototype.members.clone(), prototype.materials.clone());
        let mut paged = Prototype { head, bulk: Pool::default(), members, materials, ..*prototype };
        paged.set_header(PrototypeHeader { bulk: first, ..prototype.header() });
        self.heads.push(paged);
        self.coarse.push(prototype.coarse_copy());
        Ok(())
    }

    /// As [`Self::add`], for a [group](Prototype::group) of the prototypes so far.
    ///
    /// # Errors
    /// As those two.
    pub fn add_group(
        &mut self,
        writer: &mut Writer<impl Write + Seek>,
        members: &[Instance],
    ) -> Result<(), Error> {
        self.add(writer, &Prototype::group(&self.coarse, members)?)
    }

    fn check_writer<W>(&mut self, writer: &Writer<W>) -> Result<(), Error> {
        let is_same = Arc::ptr_eq(self.file.get_or_insert(writer.id.clone()), &writer.id);
        require(is_same, "an archiver writes all its pages to one file")
    }

    fn note(&mut self, Page { arena, size, pinned, needs }: Page, offset: u64) {
        let (arena, pinned, need_count) = (arena as u32, pinned.into(), needs.len() as u32);
        self.pages.push(PageRecord { offset, size, arena, pinned, need_count });
        self.needs.extend(needs);
    }

    /// Bakes the world cubes, and writes them, the textures and the instances.
    ///
    /// # Errors
    /// If writing fails, or as [`Hierarchy::new`](crate::Hierarchy::new) does.
    pub fn finish(
        self,
        writer: &mut Writer<impl Write + Seek>,
        instances: &[Instance],
    ) -> Result<(), Error> {
        let world = World::new(&self.coarse, instances)?;
        self.finish_with(writer, world)
    }

    pub(crate) fn finish_with(
        mut self,
        writer: &mut Writer<impl Write + Seek>,
        mut world: World,
    ) -> Result<(), Error> {
        self.check_writer(writer)?;
        world.info.check()?;
        let infos: Vec<PrototypeInfo> = self.heads.iter().map(|head| head.info).collect();
        for crowd in &world.crowds {
            self.add(writer, crowd)?;
        }
        let materials = MaterialTable::paged_from(self.pages.len() as u32);
        let deferred = DeferredTrees::split_off(&mut world.pool, world.info.tree_count);
        let layout = ScenePools::new(self.heads.iter().collect(), world.pool, materials)?;
        for (atlas, pages) in layout.materials.pages() {
            let chunks: Vec<_> = pages.par_iter().map(|page| chunk::pack(&page.texels)).collect();
            for (page, chunk) in pages.iter().zip(chunks) {
                let (pinned, needs) = (page.coarser.is_none(), page.coarser.into_iter().collect());
                self.note(Page { arena: atlas, size: 1, pinned, needs }, writer.append(&chunk)?);
            }
        }
        within("pages", self.pages.len() as u64, MOST_PAGES)?;
        let directory = Directory {
            info: world.info,
            deferred: deferred.write(writer, &layout.world)?,
            pool: writer.write(&layout.pool.0)?,
            world: writer.write(&layout.world.0)?,
            infos: writer.write::<u8>(bytemuck::cast_slice(&infos))?,
            pages: writer.write(&self.pages)?,
            needs: writer.write(&self.needs)?,
            instance_count: world.instance_count,
            classic: layout.classic.into(),
            emissive: layout.materials.features.emissive.into(),
            textures: layout.materials.features.textures,
        };
        let span = writer.write(bytemuck::bytes_of(&directory))?;
        writer.name(&section_name(), span);
        Ok(())
    }
}

/// What an archiver wrote, with every value checked that the host relies on. The shaders bound
/// each address that they find in the pools.
pub(crate) struct Archive {
    pub pool: Pool,
    pub world: Pool,
    pub infos: Vec<PrototypeInfo>,
    pub directory: Directory,
    pub(super) pages: Vec<Page>,
    pub(super) offsets: Vec<u64>,
}

impl Archive {
    pub fn is_in(reader: &Reader) -> bool {
        reader.section(&section_name()).is_some()
    }

    /// The size of the world's pool, once its crowded trees have come.
    pub fn world_texels(&self) -> u32 {
        self.world.end().saturating_add(self.directory.deferred.texel_count() as u32)
    }

    pub fn read(reader: &Reader) -> Result<Self, fhz::Error> {
        let span = reader.section(&section_name()).ok_or(fhz::Error::OtherBake)?;
        let directory: Directory = reader.read_struct(span)?;
        let records: Vec<PageRecord> = reader.read(directory.pages)?;

        directory.deferred.check()?;
        let archive = Self {
            directory,
            pool: Pool(reader.read(directory.pool)?),
            world: Pool(reader.read(directory.world)?),
            infos: reader.read_structs(directory.infos)?,
            pages: pages(&records, &reader.read(directory.needs)?)?,
            offsets: records.iter().map(|record| record.offset).collect(),
        };
        let is_whole = directory.info.is_sound(&archive.world) && archive.pool.end() > 0;
        let are_sound = archive.infos.iter().all(PrototypeInfo::is_sound);
        check(is_whole && are_sound, "its hierarchy makes no sense")?;
        Ok(archive)
    }
}

fn pages(records: &[PageRecord], mut all_needs: &[u32]) -> Result<Vec<Page>, fhz::Error> {
    check(records.len() as u64 <= MOST_PAGES, "it has too many pages")?;
    let page = |(index, record): (usize, &PageRecord)| {
        let (arena, size, pinned) = (record.arena as usize, record.size, record.pinned != 0);
        let most = (chunk::MOST_BYTES / size_of::<Texel>()) as u32;
        let is_sized =
            if arena == BULK { (1..=most).contains(&size) && size % 2 == 0 } else { size == 1 };
        let is_earlier = |&need: &u32| {
            records[..index].get(need as usize).is_some_and(|need| need.arena == record.arena)
        };
        let needs = all_needs.split_off(..record.need_count as usize)?;
        let is_sound = arena < ARENAS && is_sized && needs.iter().all(is_earlier);
        let page = Page { arena, size, pinned, needs: needs.to_vec() };
        (is_sound && (needs.is_empty() || !pinned)).then_some(page)
    };
    let pages: Option<_> = records.iter().enumerate().map(page).collect();
    pages.ok_or_else(|| fhz::Error::Damaged("its list of pages makes no sense".into()))
}
