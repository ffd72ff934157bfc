//! The password file, `.pgpass`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The password on the first line that matches, or why there is none.
///
/// `wanted` holds the names acceptable as host, port, database and user.
pub fn find(file: &Path, wanted: [&[&str]; 4]) -> Result<Vec<u8>, String> {
    let name = file.display();
    let unreadable = |error| format!("{name}: {error}");
    let metadata = fs::metadata(file).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(format!("{name} is ignored because it is not a plain file"));
    }
    if metadata.permissions().mode() & 0o077 != 0 {
        return Err(format!("{name} is ignored because others can access it; run chmod 600 on it"));
    }
    fs::read(file)
        .map_err(unreadable)?
        .split(|byte| *byte == b'\n')
        .filter(|line| !line.starts_with(b"#"))
        .find_map(|line| password_on(line.strip_suffix(b"\r").unwrap_or(line), wanted))
        .filter(|password| !password.is_empty())
        .ok_or_else(|| format!("no line of {name} matches"))
}

fn password_on(mut line: &[u8], wanted: [&[&str]; 4]) -> Option<Vec<u8>> {
    for names in wanted {
        let (field, rest) = take_field(line);
        if !line.starts_with(b"*:") && !names.iter().any(|name| name.as_bytes() == field) {
            return None;
        }
        line = rest?;
    }
    Some(take_field(line).0)
}

/// The unescaped text before the first bare colon, and what follows that colon.
fn take_field(mut line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    loop {
        match line {
            [] => return (field, None),
            [b':', rest @ ..] => return (field, Some(rest)),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                field.push(*byte);
                line = rest;
            }
        }
    }
}
