//! Data parallelism on scoped threads. A thread pool would add start-up time to commands that never need one.

/// The `min_chunk_size` for items that are small files to parse or write.
pub const MIN_FILES_PER_THREAD: usize = 32;
/// Replacing a file mostly waits for the disk, so this does not depend on the number of cores.
const WRITER_THREAD_COUNT: usize = 8;

/// Maps `items` in parallel chunks of at least `min_chunk_size`, preserving order.
pub fn map_chunks_in_parallel<'a, T: Sync, U: Send>(
    items: &'a [T],
    min_chunk_size: usize,
    map_chunk: impl Fn(&'a [T]) -> Vec<U> + Sync,
) -> Vec<U> {
    if items.len() < 2 * min_chunk_size {
        return map_chunk(items);
    }
    let core_count = std::thread::available_parallelism().map_or(1, usize::from);
    map_chunks_on_threads(items, items.len().div_ceil(core_count).max(min_chunk_size), map_chunk)
}

/// Calls `write_file` for each of `items` in parallel, and returns the results in order.
pub fn write_files_in_parallel<T: Sync, U: Send>(items: &[T], write_file: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let chunk_size = items.len().div_ceil(WRITER_THREAD_COUNT).max(MIN_FILES_PER_THREAD);
    map_chunks_on_threads(items, chunk_size, |chunk| chunk.iter().map(&write_file).collect())
}

fn map_chunks_on_threads<'a, T: Sync, U: Send>(
    items: &'a [T],
    chunk_size: usize,
    map_chunk: impl Fn(&'a [T]) -> Vec<U> + Sync,
) -> Vec<U> {
    std::thread::scope(|scope| {
        let mut chunks = items.chunks(chunk_size);
        let first_chunk = chunks.next().unwrap_or_default();
        let workers: Vec<_> = chunks.map(|chunk| scope.spawn(|| map_chunk(chunk))).collect();
        let mut results = map_chunk(first_chunk);
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
