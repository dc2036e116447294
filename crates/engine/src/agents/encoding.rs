//! A sheet as bytes. It is derived, so this changes freely with `FOLD_VERSION`. An agent's page decodes a million
//! entries, which is why they are packed by hand.

use std::sync::Arc;

use foldhash::HashMap;
use runtower_model::api::Outcome;
use serde::{Serialize, de::DeserializeOwned};
use strum::VariantArray;

use super::{Agent, Sheet, Work, sheet::Entry};
use crate::figures::{Price, Spend};

/// An entry's first number holds these, and its outcome above them.
const HAS_DURATION: u64 = 1;
const HAS_SPEND: u64 = 2;
const HAS_ONE_RECORD: u64 = 4;
const OUTCOME_SHIFT: u32 = 3;
/// A spend's first number holds which counts are reported, and its kind of price above them.
const PRICE_SHIFT: u32 = 5;

/// Runs repeat their agents and works, so each is decoded once for all the sheets that one of these reads.
#[derive(Default)]
pub struct SheetDecoder {
    agents: HashMap<Box<[u8]>, Arc<Agent>>,
    works: HashMap<Box<[u8]>, Arc<Work>>,
}

impl Sheet {
    /// Times are written as steps, which take fewer bytes.
    pub fn encode(mut self) -> Vec<u8> {
        for execution in &mut self.executions {
            execution.phase_since_ns = execution.last_ns.wrapping_sub(execution.phase_since_ns);
            execution.last_ns = execution.last_ns.wrapping_sub(execution.start_ns);
            execution.start_ns = execution.start_ns.wrapping_sub(self.first_ns);
        }
        let mut bytes = Vec::with_capacity(1_024 + 20 * self.entries.len());
        write(&mut bytes, &self);
        write_each(&mut bytes, &self.agents);
        write_each(&mut bytes, &self.works);
        write(&mut bytes, &self.entries.len());
        let mut previous = self.first_ns;
        for entry in &self.entries {
            write_entry(&mut bytes, entry, std::mem::replace(&mut previous, entry.at_ns));
        }
        bytes
    }
}

impl SheetDecoder {
    pub fn decode(&mut self, mut bytes: &[u8]) -> Option<Sheet> {
        let mut sheet: Sheet = read(&mut bytes)?;
        for execution in &mut sheet.executions {
            execution.start_ns = execution.start_ns.wrapping_add(sheet.first_ns);
            execution.last_ns = execution.last_ns.wrapping_add(execution.start_ns);
            execution.phase_since_ns = execution.last_ns.wrapping_sub(execution.phase_since_ns);
        }
        sheet.agents = read_each(&mut bytes, &mut self.agents)?;
        sheet.works = read_each(&mut bytes, &mut self.works)?;
        let (count, mut at_ns) = (number(&mut bytes)? as usize, sheet.first_ns);
        sheet.entries.reserve_exact(count.min(bytes.len()));
        for _ in 0..count {
            sheet.entries.push(read_entry(&mut bytes, &mut at_ns)?);
        }
        Some(sheet)
    }
}

fn write_entry(bytes: &mut Vec<u8>, entry: &Entry, previous_ns: u64) {
    let flag = |flag, is_set| if is_set { flag } else { 0 };
    let head = flag(HAS_DURATION, entry.duration_us.is_some())
        | flag(HAS_SPEND, entry.spend.is_some())
        | flag(HAS_ONE_RECORD, entry.records == 1)
        | (entry.outcome as u64) << OUTCOME_SHIFT;
    let mut put = |number: u64| write(bytes, &number);
    [head, entry.execution.into(), entry.work.into(), entry.at_ns - previous_ns].into_iter().for_each(&mut put);
    entry.duration_us.into_iter().chain((entry.records != 1).then_some(entry.records.into())).for_each(&mut put);
    if let Some(spend) = &entry.spend {
        let (kind, picodollars) = match spend.price {
            Price::Reported(picodollars) => (0, Some(picodollars)),
            Price::Estimated(picodollars) => (1, Some(picodollars)),
            Price::Unknown => (2, None),
            Price::Elsewhere => (3, None),
        };
        put(u64::from(spend.reported) | kind << PRICE_SHIFT);
        let reported = spend.tokens.iter().enumerate().filter(|(bit, _)| spend.reported >> bit & 1 == 1);
        reported.map(|(_, count)| *count).chain(picodollars).for_each(put);
    }
}

fn read_entry(bytes: &mut &[u8], at_ns: &mut u64) -> Option<Entry> {
    let (head, execution, work) = (number(bytes)?, number(bytes)? as u32, number(bytes)? as u32);
    *at_ns = at_ns.wrapping_add(number(bytes)?);
    let duration_us = if head & HAS_DURATION == 0 { None } else { Some(number(bytes)?) };
    let records = if head & HAS_ONE_RECORD == 0 { number(bytes)? as u32 } else { 1 };
    let spend = if head & HAS_SPEND == 0 { None } else { Some(read_spend(bytes)?) };
    let outcome = *Outcome::VARIANTS.get((head >> OUTCOME_SHIFT) as usize)?;
    Some(Entry { execution, work, at_ns: *at_ns, duration_us, outcome, records, spend })
}

fn read_spend(bytes: &mut &[u8]) -> Option<Spend> {
    let (head, mut tokens) = (number(bytes)?, [0; 5]);
    for (_, count) in tokens.iter_mut().enumerate().filter(|(bit, _)| head >> bit & 1 == 1) {
        *count = number(bytes)?;
    }
    let price = match head >> PRICE_SHIFT {
        0 => Price::Reported(number(bytes)?),
        1 => Price::Estimated(number(bytes)?),
        2 => Price::Unknown,
        _ => Price::Elsewhere,
    };
    Some(Spend { tokens, reported: head as u8 & ((1 << PRICE_SHIFT) - 1), price })
}

fn write_each<T: Serialize>(bytes: &mut Vec<u8>, items: &[Arc<T>]) {
    write(bytes, &items.len());
    let mut one = Vec::new();
    for item in items {
        one.clear();
        write(&mut one, item);
        write(bytes, &one.len());
        bytes.extend_from_slice(&one);
    }
}

fn read_each<T: DeserializeOwned>(bytes: &mut &[u8], known: &mut HashMap<Box<[u8]>, Arc<T>>) -> Option<Vec<Arc<T>>> {
    let count = number(bytes)? as usize;
    let mut items = Vec::with_capacity(count.min(bytes.len()));
    for _ in 0..count {
        let length = number(bytes)? as usize;
        let one = bytes.split_off(..length)?;
        if let Some(item) = known.get(one) {
            items.push(item.clone());
        } else {
            let item = Arc::new(postcard::from_bytes(one).ok()?);
            known.insert(one.into(), Arc::clone(&item));
            items.push(item);
        }
    }
    Some(items)
}

fn write(bytes: &mut Vec<u8>, value: &impl Serialize) {
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).expect("a sheet is plain data");
}

fn read<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

/// Most are one byte.
#[inline]
fn number(bytes: &mut &[u8]) -> Option<u64> {
    match bytes.split_first()? {
        (small @ ..0x80, rest) => {
            *bytes = rest;
            Some((*small).into())
        }
        _ => read(bytes),
    }
}
