mod hooks;
mod server;
mod spans;
mod stores;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

pub use hooks::*;
pub use serde_json::{Value, json};
pub use server::*;
pub use spans::*;
pub use stores::*;

/// Polls for something that happens off the request path. The deadline only bounds a failure.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn items(list: &Value) -> &Vec<Value> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// One string field of each item.
pub fn pluck<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| item[field].as_str().unwrap_or_default()).collect()
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(path)
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    files_in(folder).into_iter().flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// A seeded shuffle.
pub fn shuffled<T>(items: impl IntoIterator<Item = T>, seed: u64) -> Vec<T> {
    let rank = |position: u64| {
        (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(2 * seed + 1)).rotate_left(29)
    };
    let mut ranked: Vec<_> = items.into_iter().zip(0..).collect();
    ranked.sort_by_key(|(_, position)| rank(*position));
    ranked.into_iter().map(|(item, _)| item).collect()
}
