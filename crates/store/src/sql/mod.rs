//! The little that the store asks of a database. Statements are written once, as SQLite reads them, in the part of
//! SQL that PostgreSQL shares.

pub mod packing;
pub mod postgres;
pub mod sqlite;

use std::{borrow::Cow, fmt::Write};

use runtower_model::{Project, RunId, RunKey, Timestamp};

use crate::{Error, Result};

#[derive(Debug, Clone)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// For `IN (SELECT value FROM json_each(?1))`.
    Ints(&'a [i64]),
}

pub type Visit<'a> = &'a mut dyn FnMut(usize, &dyn Row) -> Result<()>;

pub trait Connection: Send {
    /// Runs one statement for each set of values, and visits the rows with the number of their set. `visit` must not
    /// use this connection.
    fn run(&self, sql: &str, sets: &[Vec<Value>], visit: Visit) -> Result<()>;
    fn script(&self, sql: &str) -> Result<()>;
    fn is_open(&self) -> bool;
}

pub trait Row {
    fn width(&self) -> usize;
    fn value(&self, column: usize) -> Result<Value<'_>>;
}

/// What differs between the databases.
pub trait Engine: Send + Sync {
    fn connect(&self, writes: bool) -> Result<Box<dyn Connection>>;
    fn dialect(&self) -> &'static Dialect;
    /// Applies the formats that the database lacks.
    fn upgrade(&self, sql: &dyn Connection) -> Result<()>;
    /// Gives some free space back, and says whether more remains.
    fn shrink(&self, sql: &dyn Connection) -> Result<bool>;
    /// Leaves no trace of deleted rows in the database's files.
    fn purge(&self, sql: &dyn Connection) -> Result<()>;
    fn announce(&self, _message: String) {}
    fn listen(&self, _hear: crate::Listener) {}
}

pub struct Dialect {
    /// Whether other processes write too, so that nothing remembered about a log's head can be trusted.
    pub is_shared: bool,
    pub begin_read: &'static str,
    /// What begins and what follows a transaction: one that is synced, and one that a crash may lose.
    pub write: [(&'static str, &'static str); 2],
    /// Suffixes of a `SELECT` from `runs`: to keep the rows from being deleted, and to take those that are free.
    pub keep_rows: &'static str,
    pub take_free_rows: &'static str,
    pub used_bytes: &'static str,
    /// What keeps other writers out of a copy's transaction, and what follows rows that came with their own numbers.
    pub around_copy: [&'static str; 2],
}

impl dyn Connection + '_ {
    pub fn execute(&self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.execute_all(sql, &[values])
    }

    pub fn execute_all(&self, sql: &str, sets: &[Vec<Value>]) -> Result<()> {
        self.run(sql, sets, &mut |_, _| Ok(()))
    }

    pub fn each(&self, sql: &str, values: Vec<Value>, mut visit: impl FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.run(sql, &[values], &mut |_, row| visit(row))
    }

    pub fn all<T>(&self, sql: &str, values: Vec<Value>, mut read: impl FnMut(&dyn Row) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, values, |row| read(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    pub fn first<T>(
        &self,
        sql: &str,
        values: Vec<Value>,
        read: impl FnMut(&dyn Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.first_of_each(sql, &[values], read)?.pop().flatten())
    }

    pub fn first_of_each<T>(
        &self,
        sql: &str,
        sets: &[Vec<Value>],
        mut read: impl FnMut(&dyn Row) -> Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let mut found: Vec<_> = sets.iter().map(|_| None).collect();
        self.run(sql, sets, &mut |set, row| {
            if found[set].is_none() {
                found[set] = Some(read(row)?);
            }
            Ok(())
        })?;
        Ok(found)
    }
}

impl dyn Row + '_ {
    pub fn optional_int(&self, column: usize) -> Result<Option<i64>> {
        match self.value(column)? {
            Value::Int(number) => Ok(Some(number)),
            Value::Null => Ok(None),
            _ => Err(Error::Damaged),
        }
    }

    pub fn int<T: TryFrom<i64>>(&self, column: usize) -> Result<T> {
        self.optional_int(column)?.and_then(|number| number.try_into().ok()).ok_or(Error::Damaged)
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.optional_int(column)? == Some(1))
    }

    pub fn time(&self, column: usize) -> Result<Timestamp> {
        self.int(column).map(Timestamp)
    }

    pub fn text(&self, column: usize) -> Result<Option<Cow<'_, str>>> {
        match self.value(column)? {
            Value::Text(text) => Ok(Some(text)),
            Value::Null => Ok(None),
            _ => Err(Error::Damaged),
        }
    }

    pub fn bytes(&self, column: usize) -> Result<Cow<'_, [u8]>> {
        if let Value::Bytes(bytes) = self.value(column)? { Ok(bytes) } else { Err(Error::Damaged) }
    }

    /// Of a row that starts with a run's id and project.
    pub fn run_key(&self) -> Result<RunKey> {
        let id = RunId::from_bytes(&self.bytes(0)?);
        let project = self.text(1)?.and_then(|project| project.parse().ok());
        id.zip(project).map(|(id, project)| RunKey { id, project }).ok_or(Error::Damaged)
    }
}

/// A `WHERE` clause. Users' text only ever goes in `values`.
#[derive(Clone)]
pub struct Conditions<'a> {
    pub sql: String,
    pub values: Vec<Value<'a>>,
}

impl<'a> Conditions<'a> {
    pub fn new(first: &str) -> Self {
        Self { sql: first.into(), values: Vec::new() }
    }

    /// `test` has a `?` for each value.
    pub fn add(&mut self, test: &str, values: impl IntoIterator<Item = Value<'a>>) {
        let mut parts = test.split('?');
        self.sql += " AND ";
        self.sql += parts.next().unwrap_or_default();
        for (value, part) in values.into_iter().zip(parts) {
            let place = self.place(value);
            _ = write!(self.sql, "{place}{part}");
        }
    }

    pub fn add_if(&mut self, test: &str, value: Option<impl Into<Value<'a>>>) {
        value.into_iter().for_each(|value| self.add(test, [value.into()]));
    }

    /// The project that was asked for, among those that the reader may see.
    pub fn in_projects(&mut self, column: &str, asked: Option<&'a Project>, visible: Option<&'a [Project]>) {
        self.add_if(&format!("{column} = ?"), asked);
        match visible {
            None => {}
            Some([]) => self.add("1 = 0", []),
            Some(all) => {
                self.add(&format!("{column} IN ({})", vec!["?"; all.len()].join(", ")), all.iter().map(Value::from))
            }
        }
    }

    /// Adds a value for another part of the statement, and returns what stands for it there.
    pub fn place(&mut self, value: impl Into<Value<'a>>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::sql::Value::from($value)),*] };
}
pub(crate) use values;

macro_rules! value_from {
    ($($name:ident: $type:ty => $value:expr),* $(,)?) => {
        $(impl<'a> From<$type> for Value<'a> {
            fn from($name: $type) -> Self {
                $value
            }
        })*
    };
}

value_from!(
    number: i64 => Self::Int(number),
    number: u32 => Self::Int(number.into()),
    number: u64 => Self::Int(number.try_into().unwrap_or(i64::MAX)),
    time: Timestamp => time.0.into(),
    text: &'a str => Self::Text(text.into()),
    text: String => Self::Text(text.into()),
    project: &'a Project => project.as_str().into(),
    bytes: &'a [u8] => Self::Bytes(bytes.into()),
    id: RunId => Self::Bytes(id.to_bytes().to_vec().into()),
    numbers: &'a [i64] => Self::Ints(numbers),
);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Value<'_> {
    pub fn to_static(&self) -> Value<'static> {
        match self {
            Self::Int(number) => Value::Int(*number),
            Self::Text(text) => text.to_string().into(),
            Self::Bytes(bytes) => Value::Bytes(bytes.to_vec().into()),
            Self::Null | Self::Ints(_) => Value::Null,
        }
    }
}
