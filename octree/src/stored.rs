//! Bakes as bytes, for a cache on this machine: a version, values and pools, and a checksum.

use bytemuck::Pod;

use crate::error::Error;
use crate::pool::{Pool, Texel};
use crate::prototype::Prototype;

/// Writes values and pools one after another.
pub(crate) struct Sealer(Vec<u8>);

impl Sealer {
    pub fn new() -> Self {
        Self(Prototype::VERSION.to_ne_bytes().into())
    }

    pub fn value<T: Pod>(&mut self, value: T) {
        self.0.extend_from_slice(bytemuck::bytes_of(&value));
    }

    pub fn pool(&mut self, pool: &Pool) {
        self.value(pool.end());
        self.0.extend_from_slice(bytemuck::cast_slice(&pool.0));
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.value(crc32fast::hash(&self.0));
        self.0
    }
}

/// Reads what a [`Sealer`] wrote, in the same order.
pub(crate) struct Opener<'a>(&'a [u8]);

impl<'a> Opener<'a> {
    pub const MISMATCH: Error = Error::Stored("it is of another version or model");

    pub fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let is_whole = |(body, checksum): &(&[u8], &[u8; 4])| {
            crc32fast::hash(body) == u32::from_ne_bytes(**checksum)
        };
        let body = bytes.split_last_chunk().filter(is_whole);
        let mut opener = Self(body.ok_or(Error::Stored("it is damaged or cut short"))?.0);
        opener.expect(Prototype::VERSION)?;
        Ok(opener)
    }

    fn take(&mut self, bytes: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..bytes).ok_or(Self::MISMATCH)
    }

    pub fn value<T: Pod>(&mut self) -> Result<T, Error> {
        self.take(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    /// Fails unless the next value is `wanted`.
    pub fn expect(&mut self, wanted: u32) -> Result<(), Error> {
        if self.value::<u32>()? == wanted { Ok(()) } else { Err(Self::MISMATCH) }
    }

    pub fn pool(&mut self) -> Result<Pool, Error> {
        let (texels, mut pool) = (self.value::<u32>()? as usize, Pool::default());
        pool.push(self.take(texels * size_of::<Texel>())?);
        Ok(pool)
    }
}
