//! Reads and unpacks pages on threads of its own, and hands them over in the order asked for.

use std::collections::VecDeque;
use std::io;
use std::panic::catch_unwind;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::archive::BulkItem;
use super::residency::Page;
use super::{BULK, unit_bytes};
use crate::fhz::{self, Reader, Span};

const MOST_THREADS: usize = 4;

/// An array that another thread is reading.
pub(super) type PendingWords = Arc<OnceLock<Result<Vec<u32>, fhz::Error>>>;

pub(super) struct PageRead {
    pub page: u32,
    pub bytes: u64,
    pub words: PendingWords,
}

/// The job that reads `span` into `words`.
pub(super) fn read_job<T: fhz::Item>(
    reader: Arc<Reader>,
    span: Span,
    words: &PendingWords,
) -> impl FnOnce() + use<T> {
    let words = Arc::downgrade(words);
    move || {
        // Nobody waits for it if the hierarchy has been dropped.
        let Some(words) = words.upgrade() else { return };
        // A host that waits must hear even of a panic in its own file.
        let read = catch_unwind(|| reader.read::<T>(span).map(bytemuck::cast_vec));
        words.get_or_init(|| {
            read.unwrap_or_else(|_| Err(io::Error::other("reading panicked").into()))
        });
    }
}

pub(super) struct PageLoader {
    reader: Arc<Reader>,
    offsets: Vec<u64>,
    threads: ThreadPool,
    pub reads: VecDeque<PageRead>,
}

impl PageLoader {
    pub fn new(reader: Arc<Reader>, offsets: Vec<u64>) -> Result<Self, fhz::Error> {
        let threads = ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().min(MOST_THREADS))
            .thread_name(|_| "page reader".into());
        let threads = threads.build().map_err(io::Error::other)?;
        Ok(Self { reader, offsets, threads, reads: VecDeque::new() })
    }

    pub fn start(&mut self, number: u32, page: &Page) {
        let (arena, bytes) = (page.arena, u64::from(page.size) * unit_bytes(page.arena));
        let (reader, offset) = (self.reader.clone(), self.offsets[number as usize]);
        let words = PendingWords::default();
        let item = if arena == BULK { size_of::<BulkItem>() } else { size_of::<u32>() };
        let span = Span { offset, items: bytes / item as u64 };
        match arena {
            BULK => self.threads.spawn_fifo(read_job::<BulkItem>(reader, span, &words)),
            _ => self.threads.spawn_fifo(read_job::<u32>(reader, span, &words)),
        }
        self.reads.push_back(PageRead { page: number, bytes, words });
    }

    /// A channel that gets a message once the reads so far, and an `other`, are done.
    pub fn when_done(&self, other: Option<&PendingWords>) -> Receiver<()> {
        let all: Vec<_> = self.reads.iter().map(|read| &read.words).chain(other).cloned().collect();
        let (sender, receiver) = channel();
        // Every earlier job has started by the time that this one does, so it holds none up.
        self.threads.spawn_fifo(move || {
            all.iter().for_each(|words| _ = words.wait());
            _ = sender.send(());
        });
        receiver
    }
}
