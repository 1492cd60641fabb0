//! A built scene as an input.

use anyhow::Result;

use super::content::Reading;
use super::source;
use crate::built::{self, Opened};

/// Leaves the geometry in the file, to be streamed.
pub fn open(reading: &mut Reading) -> Result<()> {
    take(reading, built::open(reading.path, source::open(reading.path)?.stream)?);
    Ok(())
}

/// Reads the models that it was built from, to be baked with others.
pub fn read(reading: &mut Reading) -> Result<()> {
    let opened = built::open(reading.path, source::open(reading.path)?.stream)?;
    take(reading, Opened { scene: built::unpacked(opened.scene)?, ..opened });
    Ok(())
}

fn take(reading: &mut Reading, Opened { scene, counts, undrawn }: Opened) {
    reading.add_scene(scene);
    (reading.content.counts, reading.content.undrawn) = (counts, undrawn);
}
