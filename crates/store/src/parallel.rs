//! One job's work, spread over threads of its own. A shared pool would make a small job wait for a large one's I/O.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// Values are walked by recursion, as deep as the `max-json-depth` setting lets them be.
pub const STACK_BYTES: usize = 8 << 20;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The results are in the items' order. It blocks.
pub fn in_parallel<T: Sync, R: Send, E: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next = AtomicUsize::new(0);
    let share = || -> Result<Vec<(usize, R)>, E> {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        places.map_while(|place| Some(work(items.get(place)?).map(|result| (place, result)))).collect()
    };
    let mut done = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, share);
        // The caller works too, so a thread that cannot start costs only time.
        let others: Vec<_> = (1..threads.min(items.len())).flat_map(spawn).collect();
        let mut done = share()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(done)
    })?;
    done.sort_unstable_by_key(|(place, _)| *place);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
