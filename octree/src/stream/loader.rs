//! Reads and unpacks pages on threads of its own, and hands them over in the order asked for.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::archive::BulkItem;
use super::residency::Page;
use super::{BULK, unit_bytes};
use crate::fhz::{self, Reader, Span};

const MOST_THREADS: usize = 4;

type ReadResult = Result<Vec<u32>, fhz::Error>;

pub(super) struct Read {
    pub page: u32,
    pub bytes: u64,
    outcome: Arc<OnceLock<ReadResult>>,
}

impl Read {
    pub fn is_done(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// The page's words, once they have been read.
    pub fn wait(&self) -> &ReadResult {
        self.outcome.wait()
    }
}

pub(super) struct PageLoader {
    reader: Arc<Reader>,
    offsets: Vec<u64>,
    threads: ThreadPool,
    pub reads: VecDeque<Read>,
}

impl PageLoader {
    pub fn new(reader: Arc<Reader>, offsets: Vec<u64>) -> Result<Self, fhz::Error> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().min(MOST_THREADS))
            .thread_name(|_| "page reader".into());
        let threads = threads.build().map_err(std::io::Error::other)?;
        Ok(Self { reader, offsets, threads, reads: VecDeque::new() })
    }

    pub fn start(&mut self, number: u32, page: &Page) {
        let (arena, bytes) = (page.arena, u64::from(page.size) * unit_bytes(page.arena));
        let (reader, offset) = (self.reader.clone(), self.offsets[number as usize]);
        let read = Read { page: number, bytes, outcome: Arc::default() };
        let outcome = Arc::downgrade(&read.outcome);
        self.threads.spawn_fifo(move || {
            // Nobody waits for it if the hierarchy has been dropped.
            if let Some(outcome) = outcome.upgrade() {
                let words = if arena == BULK { words::<BulkItem> } else { words::<u32> };
                outcome.get_or_init(|| words(&reader, offset, bytes));
            }
        });
        self.reads.push_back(read);
    }
}

fn words<T: fhz::Item>(reader: &Reader, offset: u64, bytes: u64) -> ReadResult {
    let items = reader.read::<T>(Span { offset, items: bytes / size_of::<T>() as u64 })?;
    Ok(bytemuck::cast_vec(items))
}
