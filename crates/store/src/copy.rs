//! Backup, restore and migration, which are all one copy of a store's rows as they stood at one moment.

use std::{cell::Cell, path::Path};

use crate::{
    DATABASE_FILE, Error, FORMAT_VERSION, Location, ObjectStore, Result, Store,
    database::{Database, Durability},
    objects::Objects,
    seal::SealedBlock,
    sql::{
        Connection, Row, Value,
        sqlite::{self, Sqlite},
    },
};

/// All but `sealed_blocks`, whose data may be elsewhere.
const TABLES: [&str; 8] =
    ["runs", "fresh_blocks", "run_index", "run_summaries", "sheets", "routes", "anchors", "entries"];
const BATCH_BYTES: usize = 8 << 20;

/// It is told how many rows are done, and how many there are.
type Progress<'a> = &'a dyn Fn(u64, u64);

/// Writes a file that needs nothing else, while servers go on. Returns how many runs it holds.
pub fn back_up(location: &Location, file: &Path, progress: Progress) -> Result<u64> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let write = |from: &Store| {
        let to = Store::over(Database::new(Box::new(Sqlite(draft.path().into()))).upgraded()?, None)?;
        let runs = copy(from, &to, progress)?;
        to.database.with_writer(|sql| sql.execute("PRAGMA journal_mode = DELETE", vec![])).map(|()| runs)
    };
    let runs = match location.database_url {
        Some(_) => write(&Store::open(location)?),
        None => with_file(&location.folder.join(DATABASE_FILE), location.object_store.as_ref(), write),
    }?;
    draft.persist_noclobber(file).map_err(|error| error.error)?;
    Ok(runs)
}

/// Into a store that has no run.
pub fn restore(file: &Path, location: &Location, progress: Progress) -> Result<u64> {
    with_file(file, None, |from| copy(from, &Store::open(location)?, progress))
}

/// From the location's folder to its database. The folder is left as it was.
pub fn migrate(location: &Location, progress: Progress) -> Result<u64> {
    // No server may go on acknowledging what the copy would miss.
    let _lock = crate::lock(&location.folder)?;
    let file = location.folder.join(DATABASE_FILE);
    with_file(&file, location.object_store.as_ref(), |from| copy(from, &Store::open(location)?, progress))
}

/// Reads a database file without changing it. One in an older format is upgraded in a scratch copy.
fn with_file<T>(file: &Path, objects: Option<&ObjectStore>, read: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let database = Database::new(Box::new(Sqlite(file.into())));
    let format = database.glance(sqlite::format).ok().filter(|format| *format > 0);
    match format.ok_or_else(|| Error::Setting(format!("{} holds no Runtower data", file.display())))? {
        FORMAT_VERSION => read(&Store::over(database, objects)?),
        newer if newer > FORMAT_VERSION => Err(Error::NewerFormat(newer)),
        _ => {
            let scratch = tempfile::tempdir()?;
            let path = scratch.path().join(DATABASE_FILE);
            database.glance(|sql| sql.execute("VACUUM INTO ?1", vec![Value::Text(path.to_string_lossy())]))?;
            read(&Store::over(Database::new(Box::new(Sqlite(path))).upgraded()?, objects)?)
        }
    }
}

/// One transaction, which keeps every server's appends out, so that the copy is whole or absent and is never mixed.
fn copy(from: &Store, to: &Store, progress: Progress) -> Result<u64> {
    to.database.write(Durability::Synced, |target| {
        let [before, after] = to.database.dialect.around_copy;
        target.script(before)?;
        if count(target, "runs")? > 0 {
            return Err(Error::Setting("the store to copy into already has runs; give an empty one".into()));
        }
        target.script("DELETE FROM routes; DELETE FROM anchors")?;
        let runs = from.database.read(|source| {
            let total =
                TABLES.iter().chain(&["sealed_blocks"]).map(|table| count(source, table)).sum::<Result<u64>>()?;
            let done = Cell::new(0);
            let count_row = || {
                done.update(|done| done + 1);
                progress(done.get(), total);
            };
            copy_blocks((from, source), (to, target), &count_row)?;
            TABLES.iter().try_for_each(|table| copy_rows(table, source, target, &count_row))?;
            count(source, "runs")
        })?;
        target.script(after).map(|()| runs)
    })
}

fn copy_blocks(
    (from, source): (&Store, &dyn Connection),
    (to, target): (&Store, &dyn Connection),
    count_row: &dyn Fn(),
) -> Result<()> {
    let mut blocks = Batch::new(|blocks: &mut Vec<SealedBlock>| {
        to.upload(blocks, Some(target))?;
        to.insert_sealed(target, blocks)
    });
    source.each("SELECT * FROM sealed_blocks", vec![], |row| {
        let data = match row.text(7)? {
            Some(object) => Objects::needed(from.objects.as_ref())?.get(&object)?,
            None => row.bytes(6)?.into_owned(),
        };
        count_row();
        blocks.add(data.len(), SealedBlock::read(row, data)?)
    })?;
    blocks.flush()
}

fn copy_rows(table: &str, source: &dyn Connection, target: &dyn Connection, count_row: &dyn Fn()) -> Result<()> {
    // An empty store may have tokens of its own, which stay.
    let on_conflict = if table == "entries" { "ON CONFLICT DO NOTHING" } else { "" };
    let mut rows = Batch::new(|rows: &mut Vec<Vec<Value>>| {
        let places: Vec<_> = (1..=rows[0].len()).map(|place| format!("?{place}")).collect();
        target.execute_all(&format!("INSERT INTO {table} VALUES ({}) {on_conflict}", places.join(", ")), rows)
    });
    source.each(&format!("SELECT * FROM {table}"), vec![], |row| {
        count_row();
        let (bytes, values) = owned(row)?;
        rows.add(bytes, values)
    })?;
    rows.flush()
}

fn count(sql: &dyn Connection, table: &str) -> Result<u64> {
    Ok(sql.first(&format!("SELECT count(*) FROM {table}"), vec![], |row| row.int(0))?.unwrap_or(0))
}

fn owned(row: &dyn Row) -> Result<(usize, Vec<Value<'static>>)> {
    let values = (0..row.width()).map(|column| Ok(row.value(column)?.to_static())).collect::<Result<Vec<_>>>()?;
    let size = |value: &Value| match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => 0,
    };
    Ok((values.iter().map(|value| size(value) + size_of::<Value>()).sum(), values))
}

struct Batch<T, Write> {
    items: Vec<T>,
    bytes: usize,
    write: Write,
}

impl<T, Write: FnMut(&mut Vec<T>) -> Result<()>> Batch<T, Write> {
    fn new(write: Write) -> Self {
        Self { items: Vec::new(), bytes: 0, write }
    }

    fn add(&mut self, bytes: usize, item: T) -> Result<()> {
        self.items.push(item);
        self.bytes += bytes;
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        if self.items.is_empty() { Ok(()) } else { (self.write)(&mut std::mem::take(&mut self.items)) }
    }
}
