//! Bakes as bytes, for a cache on this machine: an `.fhz` container of plain chunks.

use std::io::Cursor;

use bytemuck::{Pod, bytes_of};

use super::Prototype;
use crate::error::Error;
use crate::fhz::{self, Reader, Span, Writer, check};
use crate::fingerprint::HashedModel;
use crate::pool::Pool;
use crate::prepare::merged::check_material;

fn section_name(kind: &str) -> String {
    format!("{kind} {}", Prototype::VERSION)
}

/// A bake of some `kind`: a `record` and a `pool` of its own, and its prototypes.
pub(crate) fn write_bake<R: Pod>(kind: &str, record: R, pool: &Pool, all: &[Prototype]) -> Vec<u8> {
    let write = || {
        let mut writer = Writer::new(Cursor::new(Vec::new()))?;
        let mut spans = vec![writer.write(bytes_of(&record))?, writer.write_plain(&pool.0)?];
        for Prototype { info, provenance, head, bulk, members, materials: _ } in all {
            spans.extend([writer.write(bytes_of(info))?, writer.write(bytes_of(provenance))?]);
            for pool in [head, bulk, members] {
                spans.push(writer.write_plain(&pool.0)?);
            }
        }
        let list = writer.write(&spans)?;
        writer.name(&section_name(kind), list);
        writer.finish()
    };
    write().expect("writing to memory cannot fail").into_inner()
}

/// What [`write_bake`] wrote. The prototypes have no materials.
pub(crate) fn read_bake<R: Pod>(
    kind: &str,
    bytes: &[u8],
) -> Result<(R, Pool, Vec<Prototype>), Error> {
    let read = || {
        let reader = Reader::over(Cursor::new(bytes))?;
        let list = reader.section(&section_name(kind)).ok_or(fhz::Error::OtherBake)?;
        let spans: Vec<Span> = reader.read(list)?;
        check(spans.len() % 5 == 2, "its list of arrays is cut short")?;
        let pool = |span| reader.read(span).map(Pool);
        let prototype = |spans: &[Span]| {
            let (info, provenance) = (reader.read_struct(spans[0])?, reader.read_struct(spans[1])?);
            let (head, bulk, members) = (pool(spans[2])?, pool(spans[3])?, pool(spans[4])?);
            let prototype =
                Prototype { info, provenance, head, bulk, members, materials: Vec::new() };
            check(prototype.is_sound(), "a prototype makes no sense").map(|()| prototype)
        };
        let all: Result<_, fhz::Error> = spans[2..].chunks(5).map(prototype).collect();
        Ok((reader.read_struct(spans[0])?, pool(spans[1])?, all?))
    };
    read().map_err(|error| match error {
        fhz::Error::OtherBake => Error::Stored("it is of another kind or version"),
        _ => Error::Stored("it is damaged or cut short"),
    })
}

impl Prototype {
    /// Bytes for a cache on this machine. They leave out the materials, which the model has.
    pub fn to_bytes(&self) -> Vec<u8> {
        write_bake("prototype", (), &Pool::default(), std::slice::from_ref(self))
    }

    /// The prototype that [`Self::to_bytes`] stored, given the model that it was built from; for a
    /// group, give an empty one.
    ///
    /// # Errors
    /// If the bytes are cut short or damaged, or are of another version or model.
    pub fn from_bytes<'a>(bytes: &[u8], model: impl Into<HashedModel<'a>>) -> Result<Self, Error> {
        let (((), _, mut all), hashed) = (read_bake("prototype", bytes)?, model.into());
        let stored = all.pop().filter(|stored| stored.provenance.model == hashed.fingerprint());
        let stored = stored.ok_or(Error::Stored("it is of another model"))?;
        let (materials, _) = hashed.model().distinct_materials();
        materials.iter().try_for_each(|material| check_material(material))?;
        Ok(Self { materials, ..stored })
    }
}
