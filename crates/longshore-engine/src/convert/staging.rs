//! What a record needs in order to be staged for a change: its label, and its stream.

use std::sync::{Arc, Mutex};

use longshore_formats::{FieldKind, Record};
use longshore_postgres::change::{Given, Operation, Stage};
use longshore_values::Type;

use super::fault::Fault;
use super::layout::{Origin, Slot};
use crate::Error;
use crate::head::Head;
use crate::mapping::{Fill, Mapping};

/// How a pass stages its rows.
#[derive(Clone)]
pub(crate) struct Staging {
    pub stage: Arc<Stage>,
    /// The rows that are this pass's, if not all.
    pub lanes: Option<Lanes>,
    pub seen: Arc<Mutex<Option<Seen>>>,
}

/// Some of the lanes among which rows are shared by key. A record without a key is lane 0's.
#[derive(Clone, Copy)]
pub(crate) struct Lanes {
    pub count: usize,
    /// A bit for each.
    pub chosen: u64,
}

/// The columns that some staged row gives, and those that all do.
#[derive(Clone)]
pub(crate) struct Seen {
    pub ever: Given,
    pub always: Given,
}

/// What one kind of source gives a stage.
pub(super) struct StagedLayout {
    given: Given,
    operation_field: Option<usize>,
    /// The slots of the routing key.
    pub key_slots: Vec<usize>,
}

/// A record's place orders it among all of a job's.
pub(crate) fn place(piece: u64, offset: u32) -> u64 {
    piece << 32 | u64::from(offset)
}

impl Lanes {
    pub fn has(self, lane: usize) -> bool {
        self.chosen >> lane & 1 == 1
    }

    /// The lane of a key whose values were added to `hash`.
    pub(super) fn of(self, hash: KeyHash) -> usize {
        ((u128::from(hash.0.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * self.count as u128) >> 64)
            as usize
    }
}

/// FNV-1a, but for integers. A journal's lanes depend on it, so it is part of the journal's format.
pub(super) struct KeyHash(u64);

impl KeyHash {
    pub fn new() -> KeyHash {
        KeyHash(0xCBF2_9CE4_8422_2325)
    }

    /// Adds a value as binary COPY has it. Runs of 8,192 integers go together, so that streams
    /// seldom meet on a page of the index, and consecutive runs are dealt out evenly.
    pub fn add(&mut self, ty: &Type, encoded: &[u8]) {
        let value = &encoded[size_of::<i32>()..];
        if matches!(ty, Type::Int4 | Type::Int8) {
            let number = value.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
            self.0 = self.0.wrapping_add(number >> 13);
            return;
        }
        for &byte in value.trim_ascii_end() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3);
        }
    }
}

impl Seen {
    pub fn add(seen: &mut Option<Seen>, ever: &Given, always: &Given) {
        let seen = seen.get_or_insert_with(|| Seen { ever: ever.clone(), always: always.clone() });
        seen.ever.unite(ever);
        seen.always.intersect(always);
    }
}

impl StagedLayout {
    pub fn new(mapping: &Mapping, head: &Head, slots: &[Slot]) -> Result<StagedLayout, Error> {
        let slot_of = |column: usize| slots.iter().position(|slot| slot.index == column);
        let given = Given::of(mapping.table.columns.len(), |column| {
            slot_of(column).is_some() || matches!(mapping.targets[column].fill, Fill::Expression(_))
        });
        let change = mapping.change.as_ref().expect("only a change is staged");
        let lacks = |flag: &str, target: usize| {
            let name = &mapping.targets[target].name;
            Error::Table(format!(
                "no field gives {name}, which {flag} needs; name it in the header or in --columns"
            ))
        };
        let keys =
            change.key.iter().filter(|_| change.needs_key()).map(|column| ("the key", column));
        let updated = change.updated.iter().flatten().map(|column| ("--update-columns", column));
        if let Some((flag, &column)) = keys.chain(updated).find(|(_, column)| !given.has(**column))
        {
            return Err(lacks(flag, column));
        }
        let operation_field = (mapping.operations.as_ref())
            .map(|operations| {
                head.field_of(operations.target)
                    .ok_or_else(|| lacks("--operation-field", operations.target))
            })
            .transpose()?;
        let key_slots =
            mapping.routing_key().unwrap_or_default().iter().filter_map(|&column| slot_of(column));
        Ok(StagedLayout { given, operation_field, key_slots: key_slots.collect() })
    }

    /// Sets `given` to the columns that the record gives.
    #[inline]
    pub fn find_given(&self, slots: &[Slot], record: &Record, is_keyed: bool, given: &mut Given) {
        given.reset_to(&self.given);
        for slot in slots.iter().filter(|slot| is_keyed && slot.target.fill == Fill::Field) {
            if let (Origin::Field(field), Some(column)) = (&slot.origin, slot.target.column)
                && record.field(*field).kind == FieldKind::Absent
            {
                given.remove(column);
            }
        }
    }

    #[inline]
    pub fn operation(&self, mapping: &Mapping, record: &Record) -> Result<Operation, Fault> {
        let (Some(field), Some(operations)) = (self.operation_field, &mapping.operations) else {
            return Ok(Operation::Insert);
        };
        let value = if field < record.len() { record.field(field).bytes } else { b"" };
        operations.named(value).ok_or(Fault::Operation { field })
    }
}
