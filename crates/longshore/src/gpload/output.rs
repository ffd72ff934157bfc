//! The table, its columns and what is done to it: OUTPUT, COLUMNS, PRELOAD and SQL.

use longshore_engine::TableName;

use super::control::Section;
use super::input::one_of;
use super::spelling::{identifier, in_option, name_list, sole_identifier};
use super::translate::Options;

/// A field of the file, with its type unless that is its column's.
struct Field<'a> {
    name: String,
    ty: Option<&'a str>,
}

pub fn table(output: &Section, options: &mut Options) -> Result<TableName, String> {
    if let Some(second) = output.all("TABLE").nth(1) {
        return Err(second.fault("is given twice; a control file loads one table"));
    }
    let written = output.required("TABLE")?;
    let table =
        written.text()?.parse().map_err(|how| written.fault(format!("is no name; {how}")))?;
    options.set("table", &table);
    Ok(table)
}

/// Where external tables are made. Those of '%', the table's own schema, are temporary instead.
pub fn staging_schema(external: &Section, options: &mut Options) -> Result<(), String> {
    if let Some(schema) = external.text("SCHEMA")?.filter(|schema| !matches!(*schema, "" | "%")) {
        options.set("staging-schema", identifier(schema));
    }
    Ok(())
}

pub fn columns(input: &Section, output: &Section, options: &mut Options) -> Result<(), String> {
    let fields = fields(input)?;
    let mut mapping = Vec::new();
    for entry in output.get("MAPPING").map_or(Ok(Vec::new()), |mapping| mapping.map())? {
        mapping.push((identifier(entry.key), entry.text()?));
    }

    // What the job calls each field. One that is dropped has no name.
    let names = renamed(&fields, &mapping).unwrap_or_else(|| {
        options.switch("expressions-only", !mapping.is_empty());
        for (column, sql) in &mapping {
            options.set("expression", format!("{}={sql}", in_option(column)));
        }
        fields.iter().map(|field| Some(in_option(&field.name))).collect()
    });
    if fields.is_empty() {
        options.switch("omit-serial-columns", true);
    } else {
        let listed: Vec<_> = names.iter().map(|name| name.as_deref().unwrap_or("-")).collect();
        options.set("columns", listed.join(","));
    }
    for (field, name) in fields.iter().zip(&names) {
        if let (Some(ty), Some(name)) = (field.ty, name) {
            options.set("type", format!("{name}={ty}"));
        }
    }

    let Some(forced) = input.get("FORCE_NOT_NULL") else { return Ok(()) };
    let mut not_null = Vec::new();
    for name in forced.texts()?.into_iter().map(identifier) {
        match fields.iter().position(|field| field.name == name) {
            Some(place) => not_null.extend(names[place].clone()),
            None if fields.is_empty() => not_null.push(in_option(&name)),
            None => return Err(forced.fault(format!("names {name:?}, which is not in COLUMNS"))),
        }
    }
    if !not_null.is_empty() {
        options.set("force-not-null", not_null.join(","));
    }
    Ok(())
}

fn fields<'a>(input: &Section<'a>) -> Result<Vec<Field<'a>>, String> {
    let mut fields = Vec::new();
    for item in input.get("COLUMNS").map_or(Ok(Vec::new()), |columns| columns.list())? {
        let [column] = item.map().unwrap_or_default()[..] else {
            return Err(item.fault("must be a sequence of \"- name: type\" lines"));
        };
        let ty = if column.is_null() { "" } else { column.text()?.trim() };
        let ty = match ty.to_ascii_lowercase().as_str() {
            "" => None,
            "serial" => Some("int"),
            "bigserial" => Some("bigint"),
            _ => Some(ty),
        };
        fields.push(Field { name: identifier(column.key), ty });
    }
    Ok(fields)
}

/// The column that each field goes to, if the mapping does no more than that. Such a load needs
/// no expressions, and so can use COPY.
fn renamed(fields: &[Field], mapping: &[(String, &str)]) -> Option<Vec<Option<String>>> {
    let mut names = vec![None; fields.len()];
    for (column, sql) in mapping {
        let name = sole_identifier(sql)?;
        let place = fields.iter().position(|field| field.name == name)?;
        let keeps_its_type = fields[place].ty.is_some() || name == *column;
        if !keeps_its_type || names[place].replace(in_option(column)).is_some() {
            return None;
        }
    }
    // A dropped field is not checked, so it must be one that takes any value.
    let is_settled = |(field, name): (&Field, &Option<String>)| {
        name.is_some() || field.ty.is_some_and(|ty| ty.eq_ignore_ascii_case("text"))
    };
    (!mapping.is_empty() && fields.iter().zip(&names).all(is_settled)).then_some(names)
}

/// Returns whether rows do more than get added.
pub fn mode(output: &Section, options: &mut Options) -> Result<bool, String> {
    let mode =
        output.get("MODE").map_or(Ok("insert"), |it| one_of(it, &["insert", "update", "merge"]))?;
    if mode == "insert" {
        return Ok(false);
    }
    options.set("mode", mode);
    for (key, flag) in [("MATCH_COLUMNS", "key"), ("UPDATE_COLUMNS", "update-columns")] {
        options.set(flag, name_list(&output.required(key)?.texts()?));
    }
    if let Some(condition) = output.text("UPDATE_CONDITION")?.filter(|sql| !sql.trim().is_empty()) {
        options.set("update-condition", condition);
        options.switch("condition-on-target", true);
    }
    Ok(true)
}

/// PRELOAD and SQL.
pub fn around_rows(
    gpload: &Section,
    table: &TableName,
    changes_rows: bool,
    options: &mut Options,
) -> Result<(), String> {
    let (preload, sql) = (gpload.listed("PRELOAD")?, gpload.listed("SQL")?);
    // No table is left behind to reuse, so these are only checked.
    let (reuses, _) = (preload.is_on("REUSE_TABLES")?, preload.text("STAGING_TABLE")?);
    if preload.is_on("FAST_MATCH")? && !reuses {
        preload.warn("fast_match is ignored when reuse_tables is false".into());
    }
    let scripts = |key| -> Result<Vec<_>, String> {
        let scripts = sql.all(key).map(|script| script.text());
        scripts.filter(|script| !script.as_ref().is_ok_and(|it| it.trim().is_empty())).collect()
    };
    let before = scripts("BEFORE")?;
    match preload.is_on("TRUNCATE")? {
        false => {}
        true if changes_rows => return Err("TRUNCATE can be used only with MODE: insert".into()),
        true if before.is_empty() => {
            options.switch("truncate", true);
            options.switch("allow-empty", true);
        }
        // --truncate comes after --before-sql, and gpload's before it.
        true => options.set("before-sql", format!("TRUNCATE {}", table.sql())),
    }
    before.iter().for_each(|script| options.set("before-sql", script));
    scripts("AFTER")?.iter().for_each(|script| options.set("after-sql", script));
    Ok(())
}
