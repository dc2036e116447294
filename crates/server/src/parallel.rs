//! One request's work, spread over the cores.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// Values are walked by recursion, as deep as the `max-json-depth` setting lets them be.
pub const STACK_BYTES: usize = 8 << 20;

static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|_| "helper".into()).stack_size(STACK_BYTES);
    pool.build().expect("a thread can start")
});

/// The results are in the items' order. It blocks.
pub fn in_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    POOL.install(|| items.par_iter().map(&work).collect())
}
