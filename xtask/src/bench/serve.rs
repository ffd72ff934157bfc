//! Serving `lineitem` beside Greenplum's gpfdist. The time is that of curl clients; CPU time and
//! memory are the server's. A second scan checks that every byte comes exactly once.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::tools::Tool;
use super::workloads::Target::{FasterThan, Memory};
use super::workloads::{Entry, GZIP, TEXT, Workload};
use crate::datasets::LINEITEM;
use crate::inputs::{Form, Input, csv};
use crate::lab::Lab;
use crate::measure::Usage;

/// More clients than this would time the starting of curl, so the checking scan is timed instead.
const MOST_CURLS: usize = 8;
const CLOCK_TICKS: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Serve {
    by_longshore: bool,
    clients: usize,
}

const fn entries(input: Input, clients: usize) -> [Entry; 2] {
    [
        ("Longshore", Tool::Serve(Serve { by_longshore: true, clients }), input),
        ("gpfdist", Tool::Serve(Serve { by_longshore: false, clients }), input),
    ]
}

const fn workload(name: &'static str, about: &'static str, entries: &'static [Entry]) -> Workload {
    let targets = match entries[0].2.form {
        Form::Copy(_) => &[FasterThan(1.5, &["gpfdist"])],
        _ => &[FasterThan(2.0, &["gpfdist"])],
    };
    Workload { name, about, heavy: false, repeats: 2, setup: "", entries, targets }
}

const CSV: Input = csv(&LINEITEM);

pub const CSV_TO_1: Workload =
    workload("serve-csv", "Serve lineitem's CSV to one client", &entries(CSV, 1));
pub const CSV_TO_8: Workload = workload("serve-csv-8", "The same to eight", &entries(CSV, 8));
pub const TEXT_TO_1: Workload =
    workload("serve-text", "Serve it as TEXT to one client", &entries(TEXT, 1));
pub const TEXT_TO_8: Workload = workload("serve-text-8", "The same to eight", &entries(TEXT, 8));
pub const GZIP_TO_1: Workload =
    workload("serve-gzip", "Serve it from gzip to one client", &entries(GZIP, 1));
pub const GZIP_TO_8: Workload = workload("serve-gzip-8", "The same to eight", &entries(GZIP, 8));
pub const CSV_TO_500: Workload = Workload {
    targets: &[Memory("Longshore", 200.0)],
    ..workload("serve-500", "Serve the CSV to 500 clients at once", &entries(CSV, 500))
};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Serve {
    pub fn name(self) -> &'static str {
        if self.by_longshore { "longshore" } else { "gpfdist" }
    }

    pub fn program(self) -> &'static str {
        if self.by_longshore { "curl" } else { "gpfdist" }
    }

    pub fn command(self, lab: &Lab, longshore: &Path) -> Command {
        let mut command =
            Command::new(if self.by_longshore { longshore } else { "gpfdist".as_ref() });
        command.args(self.by_longshore.then_some("gpfdist"));
        command.args("-b 127.0.0.1 -p 18080 -P 19080 -t 60 -l /dev/null -d".split(' '));
        command.arg(&lab.folder);
        command
    }

    pub fn run(self, input: &Input, lab: &mut Lab, longshore: &Path) -> Result<Usage> {
        let is_text = matches!(input.form, Form::Copy(_));
        let plain = if is_text { TEXT } else { CSV }.open(lab)?;
        let mut server = Running(self.command(lab, longshore).stdout(Stdio::piped()).spawn()?);
        let mut lines = BufReader::new(server.0.stdout.take().context("no output")?).lines();
        let startup = lines.by_ref().map_while(Result::ok).find(|it| it.starts_with("Serving"));
        let port = startup.as_ref().and_then(|line| line.split([' ', ',']).nth(4));
        let address = format!("127.0.0.1:{}", port.context("the server did not start")?);
        let options = if is_text { "m0x 92q  0n0h0" } else { "m1x 34q 34n0h0" };
        let headers = |scan: u8, segment: usize| {
            format!(
                "X-GP-PROTO: 1\r\nX-GP-XID: 1\r\nX-GP-CID: 1\r\nX-GP-SN: {scan}\r\n\
                 X-GP-SEGMENT-ID: {segment}\r\nX-GP-SEGMENT-COUNT: {}\r\nX-GP-CSVOPT: {options}\r\n",
                self.clients
            )
        };

        let (started, mut usage) = (Instant::now(), None);
        if self.clients <= MOST_CURLS {
            let curl = |segment| {
                let mut curl = Command::new("curl");
                curl.args(["-sSf", "--noproxy", "*", "-o", "/dev/null"]);
                curl.args(headers(0, segment).lines().flat_map(|header| ["-H", header]));
                curl.arg(format!("http://{address}/{}", input.name())).spawn()
            };
            for mut client in (0..self.clients).map(curl).collect::<Result<Vec<_>, _>>()? {
                ensure!(client.wait()?.success(), "curl failed");
            }
            usage = Some(used_by(&server.0, started)?);
        }
        let connect = |_| TcpStream::connect(&address);
        let clients = (0..self.clients).map(connect).collect::<Result<Vec<_>, _>>()?;
        for (segment, mut client) in clients.iter().enumerate() {
            let request = format!("GET /{} HTTP/1.1\r\n{}\r\n", input.name(), headers(1, segment));
            client.write_all(request.as_bytes())?;
        }
        check(clients, &plain)?;
        usage.map_or_else(|| used_by(&server.0, started), Ok)
    }
}

/// The blocks must lie end to end through the file.
fn check(clients: Vec<TcpStream>, file: &File) -> Result<()> {
    let spans = thread::scope(|scope| {
        let readers = clients.into_iter().map(|it| scope.spawn(move || read_blocks(it, file)));
        let readers: Vec<_> = readers.collect();
        readers
            .into_iter()
            .map(|it| it.join().expect("no client panics"))
            .collect::<Result<Vec<_>>>()
    });
    let mut spans = spans?.concat();
    spans.sort_unstable();
    let end = spans.iter().try_fold(0, |end, span| (span.0 == end).then_some(span.1));
    ensure!(end == Some(file.metadata()?.len()), "rows were lost or sent twice");
    Ok(())
}

/// Where each block starts and ends in the file, having been compared with it.
fn read_blocks(client: TcpStream, file: &File) -> Result<Vec<(u64, u64)>> {
    let mut reply = BufReader::new(client);
    reply.by_ref().lines().map_while(Result::ok).find(String::is_empty).context("no reply")?;
    let (mut spans, mut offset, mut head) = (Vec::new(), 0, [0; 5]);
    while reply.read_exact(&mut head).is_ok() {
        let [kind, length @ ..] = head;
        let mut payload = vec![0; u32::from_be_bytes(length) as usize];
        reply.read_exact(&mut payload)?;
        match kind {
            b'O' => offset = u64::from_be_bytes(payload[..].try_into()?),
            b'E' => bail!("the server said: {}", String::from_utf8_lossy(&payload)),
            b'D' if payload.is_empty() => break,
            b'D' => {
                let mut expected = vec![0; payload.len()];
                file.read_exact_at(&mut expected, offset)?;
                ensure!(payload == expected && payload.ends_with(b"\n"), "a block is wrong");
                spans.push((offset, offset + payload.len() as u64));
            }
            _ => {}
        }
    }
    Ok(spans)
}

fn used_by(server: &Child, started: Instant) -> Result<Usage> {
    let wall_seconds = started.elapsed().as_secs_f64();
    let read = |name| fs::read_to_string(format!("/proc/{}/{name}", server.id()));
    let (stat, status) = (read("stat")?, read("status")?);
    let ticks = stat.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
    let megabytes = peak.context("no peak memory")?.parse::<f64>()? * 1024.0 / 1e6;
    Ok(Usage { wall_seconds, cpu_seconds: ticks / CLOCK_TICKS, megabytes })
}
