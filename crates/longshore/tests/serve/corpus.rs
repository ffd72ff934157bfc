//! Replays what real segments sent to the real gpfdist, from `$LONGSHORE_CORPUS/gpfdist`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::segment::Reply;
use crate::site::Site;

/// Each character of a recording is one byte.
fn bytes(parts: &Value) -> Vec<u8> {
    let part = |part: &Value| match part.as_str() {
        Some(text) => text.to_owned(),
        None => part["repeat"].as_str().unwrap().repeat(part["count"].as_u64().unwrap() as usize),
    };
    parts
        .as_array()
        .unwrap()
        .iter()
        .map(part)
        .collect::<String>()
        .chars()
        .map(|c| c as u8)
        .collect()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[test]
fn recorded_conversations_give_the_recorded_rows() {
    let Some(corpus) = std::env::var_os("LONGSHORE_CORPUS") else {
        return crate::site::skip("LONGSHORE_CORPUS is not set");
    };
    let files = Path::new(&corpus).join("gpfdist").read_dir().unwrap().map(|it| it.unwrap().path());
    let recordings = files.filter(|path| path.extension().is_some_and(|it| it == "json"));
    let read = |path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(recordings.map(|path| replay(&read(path))).count() > 0);
}

fn replay(recording: &Value) {
    let (name, site) = (recording["name"].as_str().unwrap(), Site::new());
    entries(&recording["files"]).for_each(|(file, parts)| site.write(file, bytes(parts)));
    let flags = recording["gpfdist_args"].as_array().unwrap().iter();
    let flags: Vec<_> = flags.map(|it| it.as_str().unwrap().replace("/data", "data")).collect();
    let site = site.gpfdist(flags.iter().map(String::as_str));

    // For each scan, its blocks as recorded and as served.
    let mut scans = BTreeMap::<String, [Vec<_>; 2]>::new();
    for connection in recording["connections"].as_array().unwrap() {
        let (request, response) = (bytes(&connection["request"]), bytes(&connection["response"]));
        let response = response.strip_prefix(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap_or(&response);
        let (mut recorded, tcp) = (Reply::new(response), site.segment("").send(&request));
        let mut served = Reply::new(tcp);
        if served.status == "100 Continue" {
            served = Reply::new(served.body.into_inner());
        }
        let expected = if name == "line_too_long" { "200 ok" } else { &recorded.status };
        assert_eq!(served.status, expected, "{name}");
        let protocol = recorded.head.lines().find(|line| line.starts_with("X-GP-PROTO"));
        assert!(served.head.contains(protocol.unwrap_or_default()), "{name}");
        if request.starts_with(b"GET") && served.status == "200 ok" {
            let text = String::from_utf8_lossy(&request);
            let ids = ["GET", "X-GP-XID", "X-GP-CID", "X-GP-SN"];
            let scan = text.lines().filter(|line| ids.iter().any(|id| line.starts_with(id)));
            let [theirs, ours] = scans.entry(scan.collect()).or_default();
            theirs.extend(std::iter::from_fn(|| recorded.block().ok()?));
            ours.extend(served.blocks().unwrap());
        }
    }

    for [mut theirs, ours] in scans.into_values() {
        theirs.sort_by_key(|block| (block.file.clone(), block.offset));
        if let (Some(theirs), Some(ours)) = (theirs.first(), ours.first()) {
            // gpfdist counts a header of two lines as one.
            let line = theirs.line + u64::from(name == "csv_header_quoted");
            assert_eq!((ours.offset, ours.line), (theirs.offset, line), "{name}");
            assert!(ours.file.ends_with(&theirs.file), "{name}");
        }
        // gpfdist lets a file's unended last row join the next file's first.
        let mend = if name == "wildcard_no_final_newline" { "\n" } else { "" };
        let theirs = theirs.into_iter().map(|it| it.rows).collect::<Vec<_>>().join(mend);
        let ours: String = ours.into_iter().map(|block| block.rows).collect();
        match name {
            // The recording stops early, and the whole file is right.
            "limit_early" | "line_too_long" => {
                let (file, _) = entries(&recording["files"]).next().unwrap();
                assert!(ours == site.read(file), "{name}");
            }
            _ => assert!(ours == theirs, "{name}: {ours:.200?} is not {theirs:.200?}"),
        }
    }
    for (file, parts) in entries(&recording["files_after"]) {
        assert!(site.read(file).as_bytes() == bytes(parts), "{name}: {file}");
    }
}
