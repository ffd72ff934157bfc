use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::paths::{is_absent, or_current};
use crate::selection::{Filter, Selection};
use crate::source::Source;
use crate::walk::{Step, Walk};
use crate::wildcard::has_wildcards;

const STDIN_NAMES: [&str; 3] = ["-", "/dev/stdin", "/dev/fd/0"];

/// Finds the sources that the user named: files, wildcards (`* ? [] {} **`), folders, pipes, or `-`
/// for standard input. A path that exists is never read as a wildcard.
///
/// They come in the order given, sorted by name within each, and a file reached twice comes once.
/// Wildcards and folders leave out hidden files. They enter a subfolder that matches only if the
/// pattern ends in `/` or the selection is recursive.
pub fn find(specs: &[String], selection: &Selection) -> Result<Vec<Source>, Error> {
    find_with(specs, selection, |_| None)
}

/// Like [`find`], where `remote` gives the sources of the URLs that it knows.
pub fn find_with(
    specs: &[String],
    selection: &Selection,
    remote: impl Fn(&str) -> Option<Result<Vec<Source>, Error>>,
) -> Result<Vec<Source>, Error> {
    let filter = Filter::new(selection)?;
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    let mut filtered_out = Vec::new();
    for spec in specs {
        if let Some(found) = remote(spec) {
            let found = found?.into_iter().filter(|source| seen.insert(source.name().into()));
            sources.extend(found);
            refuse_filters(spec, selection)?;
            continue;
        }
        if STDIN_NAMES.contains(&spec.as_str()) {
            if seen.insert(PathBuf::from("-")) {
                sources.push(Source::stdin()?);
            }
            continue;
        }
        let path = Path::new(spec);
        if let Some(metadata) = look_up(path)?.filter(|metadata| !metadata.is_dir()) {
            let name = PathBuf::from(path.file_name().unwrap_or_default());
            if metadata.is_file() && !(filter.takes_name(&name) && filter.takes_time(&metadata)) {
                filtered_out.push(spec);
            } else if seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
                sources.push(Source::at(path.into(), name, &metadata));
            }
            continue;
        }

        let (base, steps) = split_pattern(spec)?;
        let mut walk = Walk::new(base, &filter);
        for steps in searches(steps, selection.recursive) {
            walk.search(&steps)?;
        }
        if walk.found.is_empty() && !selection.allow_none {
            return Err(Error::NoMatch { spec: spec.clone(), left_out: walk.left_out.len() });
        }
        walk.found.sort_by(|a, b| a.below.cmp(&b.below));
        for found in walk.found {
            if seen.insert(found.real) {
                sources.push(Source::at(base.join(&found.below), found.below, &found.metadata));
            }
        }
    }
    match filtered_out.first() {
        Some(&spec) if sources.is_empty() && !selection.allow_none => {
            Err(Error::NoMatch { spec: spec.clone(), left_out: filtered_out.len() })
        }
        _ => Ok(sources),
    }
}

/// A server chooses its files itself.
fn refuse_filters(url: &str, selection: &Selection) -> Result<(), Error> {
    let Selection { recursive, include, exclude, name_regex, .. } = selection;
    let by_name = !include.is_empty() || !exclude.is_empty() || name_regex.is_some();
    if *recursive || by_name || selection.modified_after.or(selection.modified_before).is_some() {
        let reason = "filters and --recursive do not reach a server; put a wildcard in the URL";
        return Err(Error::BadPattern { pattern: url.into(), reason: reason.into() });
    }
    Ok(())
}

/// What is at the path, if anything. A link that leads nowhere is an error.
fn look_up(path: &Path) -> Result<Option<Metadata>, Error> {
    match path.metadata() {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if path.is_symlink() => Err(Error::io("follow the link", path, error)),
        // A pattern may be longer than any name.
        Err(error) if is_absent(&error) || error.kind() == io::ErrorKind::InvalidFilename => {
            Ok(None)
        }
        Err(error) => Err(Error::io("read", path, error)),
    }
}

/// Splits a folder or pattern into the deepest folder that exists as written, and the steps from
/// there to its files. No steps means that nothing can match.
pub(crate) fn split_pattern(spec: &str) -> Result<(&Path, Vec<Step>), Error> {
    let path = Path::new(spec);
    if let Some((scheme, _)) = spec.split_once("://")
        && !scheme.is_empty()
        && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric())
    {
        return Err(Error::UnsupportedScheme { scheme: scheme.into() });
    }
    let mut base = Path::new("");
    for ancestor in path.ancestors() {
        if look_up(or_current(ancestor))?.is_some_and(|metadata| metadata.is_dir()) {
            base = ancestor;
            break;
        }
    }
    let rest = path.strip_prefix(base).unwrap_or(path).to_string_lossy();
    // Neither a missing file nor an unset shell variable may turn into a search.
    if spec.is_empty() || !(rest.is_empty() || has_wildcards(&rest)) {
        return Ok((base, Vec::new()));
    }
    let parts = rest.split('/').filter(|part| !matches!(*part, "" | "."));
    let mut steps = parts.map(Step::parse).collect::<Result<Vec<_>, _>>()?;
    if spec.ends_with('/') || matches!(steps.last(), None | Some(Step::AnyDepth)) {
        steps.push(Step::AnyName);
    }
    Ok((base, steps))
}

/// With recursion, the last name is sought at any depth, and a folder of that name is taken whole.
fn searches(steps: Vec<Step>, recursive: bool) -> Vec<Vec<Step>> {
    let Some((last, folders)) = steps.split_last() else { return Vec::new() };
    if !recursive {
        return vec![steps];
    }
    let mut searches = vec![[folders, &[Step::AnyDepth, last.clone()]].concat()];
    if !matches!(last, Step::AnyName) {
        searches.push([&steps[..], &[Step::AnyDepth, Step::AnyName]].concat());
    }
    searches
}
