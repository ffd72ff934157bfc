//! Reading the start of a pipe several times, without waiting for its end.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use longshore_storage::{Compression, Opened};

/// Keeps in memory what any of its readers has read.
#[derive(Clone)]
pub(super) struct Tape {
    recording: Arc<Mutex<Recording>>,
    compression: Option<Compression>,
    at: usize,
}

struct Recording {
    bytes: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Tape {
    pub fn of(opened: Opened) -> Tape {
        let recording = Recording { bytes: Vec::new(), rest: opened.reader };
        Tape { recording: Arc::new(recording.into()), compression: opened.compression, at: 0 }
    }

    pub fn play(&self) -> Opened {
        let (reader, compression) = (Box::new(self.clone()), self.compression);
        Opened { reader, compression, fingerprint: Arc::default() }
    }
}

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut recording = self.recording.lock().expect("no reader panics");
        let count = if self.at < recording.bytes.len() {
            (&recording.bytes[self.at..]).read(buffer)?
        } else {
            let count = recording.rest.read(buffer)?;
            recording.bytes.extend_from_slice(&buffer[..count]);
            count
        };
        self.at += count;
        Ok(count)
    }
}
