//! An order for large rows in which they fill SQLite's pages. It stores rows as they come and starts a new page for one
//! that does not fit, which otherwise leaves a quarter of each page empty.

use std::{cmp::Reverse, collections::BTreeSet};

use super::sqlite::PAGE_BYTES;

const PAGE_HEADER_BYTES: usize = 8;
/// A row's small columns, and what SQLite keeps about it in the page.
const COLUMN_BYTES: usize = 28;
const CELL_BYTES: usize = 16;

/// Groups the rows by the page that each fits best, largest first.
pub fn fill_pages<T>(mut rows: Vec<T>, data_bytes: impl Fn(&T) -> usize) -> Vec<T> {
    let needed = |row: &T| bytes_in_page(data_bytes(row) + COLUMN_BYTES) + CELL_BYTES;
    rows.sort_by_key(|row| Reverse(needed(row)));
    let mut pages: Vec<Vec<T>> = Vec::new();
    // The room that is left in each page, and its number.
    let mut rooms = BTreeSet::new();
    for row in rows {
        let (room, page) = rooms.range((needed(&row), 0)..).next().copied().unwrap_or_else(|| {
            pages.push(Vec::new());
            (PAGE_BYTES - PAGE_HEADER_BYTES, pages.len() - 1)
        });
        rooms.remove(&(room, page));
        rooms.insert((room.saturating_sub(needed(&row)), page));
        pages[page].push(row);
    }
    pages.into_iter().flatten().collect()
}

/// The rest goes to overflow pages. The rule is in SQLite's file format, under "Cell Payload Overflow Pages".
fn bytes_in_page(row_bytes: usize) -> usize {
    let (least, most) = ((PAGE_BYTES - 12) * 32 / 255 - 23, PAGE_BYTES - 35);
    if row_bytes <= most {
        return row_bytes;
    }
    Some(least + (row_bytes - least) % (PAGE_BYTES - 4)).filter(|left| *left <= most).unwrap_or(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages_for(sizes: &[usize]) -> usize {
        let sql = rusqlite::Connection::open_in_memory().unwrap();
        sql.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; CREATE TABLE blocks (data BLOB)")).unwrap();
        sizes
            .iter()
            .for_each(|size| _ = sql.execute("INSERT INTO blocks VALUES (zeroblob(?1))", [*size as u32]).unwrap());
        sql.query_row("PRAGMA page_count", [], |row| row.get::<_, u32>(0)).unwrap() as usize
    }

    #[test]
    fn rows_in_this_order_leave_sqlite_little_empty_space() {
        let sizes: Vec<usize> = (0..400).map(|row| row * 7_919 % 20_011).collect();
        let least = sizes.iter().sum::<usize>() / PAGE_BYTES;
        assert!(pages_for(&sizes) > least * 112 / 100);
        assert!(pages_for(&fill_pages(sizes, |size| *size)) < least * 106 / 100);
    }
}
