//! Scene data as the shaders read it: arrays of 16-byte texels.

use bytemuck::Pod;

/// The unit of addresses.
pub(crate) type Texel = [u32; 4];

/// The texels that one `T` takes.
pub(crate) const fn texels_of<T>() -> u32 {
    size_of::<T>().div_ceil(size_of::<Texel>()) as u32
}

/// Texels in the making.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pool(pub Vec<Texel>);

impl Pool {
    /// The address that comes next.
    pub fn end(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(&self.0[..]) as u64
    }

    /// Appends zeros, and returns their address.
    pub fn reserve(&mut self, texels: u32) -> u32 {
        let address = self.end();
        self.0.resize(self.0.len() + texels as usize, [0; 4]);
        address
    }

    /// Appends `items`, padded to whole texels, and returns their address.
    pub fn push<T: Pod>(&mut self, items: &[T]) -> u32 {
        let (address, bytes) = (self.end(), bytemuck::cast_slice::<T, u8>(items));
        let texels = bytes.chunks_exact(size_of::<Texel>());
        let rest = texels.remainder();
        self.0.extend(texels.map(bytemuck::pod_read_unaligned::<Texel>));
        if !rest.is_empty() {
            let last = self.reserve(1);
            self.write(last, rest);
        }
        address
    }

    /// Overwrites what is at `address`.
    pub fn write<T: Pod>(&mut self, address: u32, items: &[T]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.0[address as usize..]);
        bytes[..size_of_val(items)].copy_from_slice(bytemuck::cast_slice(items));
    }

    /// Whether `count` of `T`, each in whole texels, lie from `address` on.
    pub fn holds<T>(&self, address: u32, count: u64) -> bool {
        u64::from(address) + count * u64::from(texels_of::<T>()) <= self.0.len() as u64
    }

    /// The `T` at `address`.
    pub fn read<T: Pod>(&self, address: u32) -> T {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0[address as usize..]);
        bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
    }

    /// Pads until the next address is a multiple of `texels`.
    pub fn align(&mut self, texels: u32) {
        self.reserve(self.end().next_multiple_of(texels) - self.end());
    }
}
