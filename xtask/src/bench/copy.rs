//! Copies of `lineitem`'s CSV, as one file and as many. Each copy is compared with its source.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::tools::{SCRATCH, Tool};
use super::workloads::Target::{Memory, TimeWithin};
use super::workloads::{Entry, Workload};
use crate::datasets::LINEITEM;
use crate::inputs::{Input, csv};
use crate::lab::Lab;
use crate::measure::{self, Usage};

const FOLDERS: usize = 200;
const FILES_IN_EACH: usize = 100;
const CP: &str = "cp -r, sync";

#[derive(Clone, Copy)]
pub struct FileCopy {
    by_longshore: bool,
    in_pieces: bool,
}

const fn entries(in_pieces: bool) -> [Entry; 2] {
    [
        ("Longshore", Tool::FileCopy(FileCopy { by_longshore: true, in_pieces }), csv(&LINEITEM)),
        (CP, Tool::FileCopy(FileCopy { by_longshore: false, in_pieces }), csv(&LINEITEM)),
    ]
}

pub const BIG_WORKLOAD: Workload = Workload {
    name: "copy-big",
    about: "Copy lineitem's CSV as one file",
    heavy: false,
    repeats: 3,
    setup: "",
    entries: &entries(false),
    targets: &[TimeWithin(1.0, &[CP]), Memory("Longshore", 100.0)],
};

pub const SMALL_WORKLOAD: Workload = Workload {
    name: "copy-small",
    about: "Copy the same bytes as 20,000 files in 200 folders",
    entries: &entries(true),
    ..BIG_WORKLOAD
};

impl FileCopy {
    pub fn name(self) -> &'static str {
        if self.by_longshore { "longshore" } else { "cp" }
    }

    pub fn run(self, input: &Input, lab: &Lab, longshore: &Path) -> Result<Usage> {
        let source = self.source(input);
        if !lab.folder.join(&source).exists() {
            cut_up(input, lab, &source)?;
        }
        // Every contender starts with its source in memory, and with nothing else to write.
        measure::output(lab.script(r#"tar -cf - "$1" | wc -c; sync"#)?.arg(&source))?;
        let (usage, _) = measure::output(&mut self.command(input, lab, longshore)?)?;
        measure::output(lab.command("diff")?.args(["-rq", &source, &format!("{SCRATCH}/copy")]))
            .context("the copy differs from its source")?;
        Ok(usage)
    }

    pub fn command(self, input: &Input, lab: &Lab, longshore: &Path) -> Result<Command> {
        let mut command = match self.by_longshore {
            true => lab.command(longshore)?,
            false => lab.script(r#"cp -r "$1" "$2"; sync"#)?,
        };
        command.args(self.by_longshore.then_some("copy"));
        command.args([self.source(input), format!("{SCRATCH}/copy")]);
        Ok(command)
    }

    fn source(self, input: &Input) -> String {
        input.name() + if self.in_pieces { "-pieces" } else { "" }
    }
}

fn cut_up(input: &Input, lab: &Lab, name: &str) -> Result<()> {
    let (bytes, files) = (fs::read(lab.folder.join(input.name()))?, FOLDERS * FILES_IN_EACH);
    let unfinished = lab.empty_folder(&format!("{name}.unfinished"))?;
    for number in 0..files {
        let folder = unfinished.join((number / FILES_IN_EACH).to_string());
        let [start, end] = [number, number + 1].map(|piece| piece * bytes.len() / files);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{number}.csv")), &bytes[start..end])?;
    }
    Ok(fs::rename(unfinished, lab.folder.join(name))?)
}
