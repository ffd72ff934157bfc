//! The target table: its columns, and the traits that decide how it can be loaded.

use super::constraints::{self, Constraint, ConstraintKind};
use super::types::{self, ColumnType};
use super::{list, select, select_one};
use crate::dialect::Phrases;
use crate::{Connection, Dialect, Error, quote_literal};

/// A table, view or foreign table that rows can be inserted into.
#[derive(Clone, Debug)]
pub struct Table {
    pub oid: u32,
    /// Qualified and quoted.
    pub sql: String,
    pub name: String,
    pub kind: TableKind,
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    pub constraints: Vec<Constraint>,
    pub traits: Traits,
    /// The table itself and each relation that its rows may land in.
    pub(crate) family: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableKind {
    Plain,
    Partitioned,
    View,
    Foreign,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub ty: ColumnType,
    pub not_null: bool,
    /// Computed by the server, so it takes no value.
    pub generated: bool,
    /// Whether leaving it out may give something other than NULL.
    pub may_have_default: bool,
    pub(crate) number: i16,
}

/// What inserting sets off, in the table or in the relations beneath it.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// BEFORE or INSTEAD OF triggers for each row, which may change or drop it.
    pub row_triggers: bool,
    /// Statement and AFTER triggers, which see where a statement ends.
    pub statement_triggers: bool,
    /// Triggers or rules on UPDATE or DELETE.
    pub change_hooks: bool,
    pub truncate_triggers: bool,
    pub rules: bool,
    pub row_security: bool,
    pub temporary: bool,
    pub indexed: bool,
    /// Partitions, or tables that inherit from it.
    pub has_children: bool,
    /// Rows land on another server, which commits by itself.
    pub foreign: bool,
}

impl Table {
    /// Describes the table named by [`TableName::find`](super::TableName::find), inside a
    /// transaction. With `for_writing`, its definition is locked until that ends.
    pub fn describe(
        connection: &mut Connection,
        sql: &str,
        for_writing: bool,
    ) -> Result<Table, Error> {
        if for_writing {
            // Parsing takes INSERT's lock, and unlike LOCK needs no table-wide privilege.
            connection.send_parse("", &format!("INSERT INTO {sql} DEFAULT VALUES"))?;
            connection.send_sync()?;
        }
        let regclass = format!("{}::regclass", quote_literal(sql));
        let dialect = connection.dialect();
        let Phrases { relation_kind, has_row_security, is_generated, is_identity, .. } =
            dialect.phrases();
        connection.send_simple(&format!(
            "SELECT oid, relname, {relation_kind}, relpersistence = 't', {has_row_security},
                    relhastriggers OR relhasrules, relhasindex OR relchecks > 0, relhasindex, relhassubclass
             FROM pg_class WHERE oid = {regclass};
             SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod),
                    format_type(atttypid, -1), attnotnull, {is_generated},
                    atthasdef OR {is_identity}, attnum
             FROM pg_attribute WHERE attrelid = {regclass} AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum"
        ))?;
        if for_writing {
            connection.reply()?.into_result()?;
        }
        let outcomes = connection.reply()?.into_result()?;
        let (Some(class), Some(attributes)) = (outcomes[0].rows.first(), outcomes.get(1)) else {
            return Err(Error::Protocol(format!("no catalog entry for {sql}")));
        };
        let oid = class.parse(0)?;
        let mut table = Table {
            oid,
            sql: sql.into(),
            name: class.text(1).into(),
            kind: match class.text(2) {
                "p" => TableKind::Partitioned,
                "v" => TableKind::View,
                "f" => TableKind::Foreign,
                _ => TableKind::Plain,
            },
            dialect,
            columns: Vec::new(),
            constraints: Vec::new(),
            traits: Traits {
                temporary: class.flag(3),
                indexed: class.flag(7),
                has_children: class.flag(8),
                row_security: class.flag(4),
                ..Traits::default()
            },
            family: vec![oid],
        };
        for row in &attributes.rows {
            table.columns.push(Column {
                name: row.text(0).into(),
                ty: ColumnType::unresolved(row.parse(1)?, row.parse(2)?, row.text(3), row.text(4)),
                not_null: row.flag(5),
                generated: row.flag(6),
                may_have_default: row.flag(7),
                number: row.parse(8)?,
            });
        }
        types::resolve(
            connection,
            table.columns.iter_mut().map(|column| &mut column.ty).collect(),
        )?;
        let has_own_defaults = matches!(table.kind, TableKind::View | TableKind::Foreign);
        for column in &mut table.columns {
            column.may_have_default |= has_own_defaults || column.ty.is_domain;
        }

        // A plain table's flags spare a small load the further queries.
        let has_hooks = class.flag(5) || table.kind != TableKind::Plain;
        if has_hooks {
            table.read_family(connection)?;
            table.read_hooks(connection)?;
        }
        if has_hooks || class.flag(6) {
            table.constraints = constraints::read(connection, &table)?;
        }
        Ok(table)
    }

    /// Whether the server may store other rows than those sent, or another number of them.
    pub fn rewrites_rows(&self) -> bool {
        self.traits.row_triggers || self.traits.rules || self.traits.foreign
    }

    /// Whether LOCK takes it.
    pub fn can_be_locked(&self) -> bool {
        match self.kind {
            TableKind::Foreign => false,
            TableKind::View => self.dialect != Dialect::Greenplum6,
            TableKind::Plain | TableKind::Partitioned => true,
        }
    }

    pub fn references_itself(&self) -> bool {
        self.constraints.iter().any(|constraint| {
            matches!(&constraint.kind, ConstraintKind::ForeignKey(key) if key.to_itself)
        })
    }

    fn read_family(&mut self, connection: &mut Connection) -> Result<(), Error> {
        if self.kind == TableKind::View {
            let mut views = vec![self.oid];
            while !views.is_empty() {
                let sql = format!(
                    "SELECT DISTINCT refobjid FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
                     WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
                       AND rulename = '_RETURN' AND ev_class IN ({}) AND refobjid NOT IN ({})",
                    list(&views),
                    list(&self.family)
                );
                views = oids(connection, &sql)?;
                self.family.extend(&views);
            }
        }
        if matches!(self.kind, TableKind::View | TableKind::Partitioned) {
            let parents = list(&self.family);
            let sql = match self.dialect {
                Dialect::Greenplum6 => format!(
                    "SELECT parchildrelid FROM pg_partition_rule JOIN pg_partition p ON p.oid = paroid
                     WHERE parrelid IN ({parents}) AND NOT paristemplate"
                ),
                _ => format!(
                    "SELECT relid::oid FROM unnest(ARRAY[{parents}]::oid[]) parent, pg_partition_tree(parent)
                     WHERE level > 0"
                ),
            };
            self.family.extend(oids(connection, &sql)?);
        }
        Ok(())
    }

    fn read_hooks(&mut self, connection: &mut Connection) -> Result<(), Error> {
        // In tgtype, 1 is ROW, 2 BEFORE, 4 INSERT, 8 DELETE, 16 UPDATE, 32 TRUNCATE and 64 INSTEAD OF.
        let (family, relation_kind) = (list(&self.family), self.dialect.phrases().relation_kind);
        let row = select_one(
            connection,
            &format!(
                "SELECT bool_or(tgtype & 1 = 1 AND tgtype & 66 > 0), bool_or(tgtype & 1 = 0 OR tgtype & 66 = 0),
                        EXISTS (SELECT FROM pg_rewrite
                                WHERE ev_class IN ({family}) AND ev_type = '3' AND ev_enabled <> 'D'),
                        EXISTS (SELECT FROM pg_class WHERE oid IN ({family}) AND {relation_kind} = 'f'),
                        EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN ({family}) AND tgtype & 32 > 0),
                        EXISTS (SELECT FROM pg_trigger
                                WHERE tgrelid IN ({family}) AND NOT tgisinternal AND tgtype & 24 > 0)
                          OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class IN ({family}) AND ev_type IN ('2', '4'))
                 FROM pg_trigger
                 WHERE tgrelid IN ({family}) AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 4 = 4"
            ),
        )?;
        self.traits.row_triggers = row.flag(0);
        self.traits.statement_triggers = row.flag(1);
        self.traits.rules = row.flag(2);
        self.traits.foreign = row.flag(3);
        self.traits.truncate_triggers = row.flag(4);
        self.traits.change_hooks = row.flag(5);

        if self.kind == TableKind::View {
            // A view that its own trigger or rule writes takes a value for every column.
            let sql = format!(
                "SELECT attnum FROM pg_attribute
                 WHERE attrelid = {oid} AND NOT pg_column_is_updatable(attrelid, attnum, false)
                   AND pg_relation_is_updatable(attrelid, false) & 20 = 20
                   AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = {oid} AND tgtype & 68 = 68)
                   AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = {oid} AND ev_type = '3' AND is_instead)",
                oid = self.oid
            );
            let computed = oids(connection, &sql)?;
            for column in &mut self.columns {
                column.generated = computed.contains(&(column.number as u32));
            }
        }
        Ok(())
    }
}

fn oids(connection: &mut Connection, sql: &str) -> Result<Vec<u32>, Error> {
    select(connection, sql)?.iter().map(|row| row.parse(0)).collect()
}
