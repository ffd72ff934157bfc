//! Turns the bytes that a server sends into replies. No I/O happens here.

use std::collections::{HashMap, VecDeque};
use std::{io, mem};

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{DataRowBody, ErrorFields, Message};

use super::reply::{Outcome, Reply, Row};
use crate::error::{Error, ServerError};

#[derive(Default)]
pub struct Inbox {
    /// Received, and not yet a whole message.
    pub bytes: BytesMut,
    pub parameters: HashMap<String, String>,
    /// The process id and secret that a cancel request must quote.
    pub cancel_key: Option<(i32, i32)>,
    /// Whole replies that nobody has collected.
    pub ready: VecDeque<Reply>,
    /// How many more replies the server owes.
    pub owed: usize,
    /// How often the reply under way has asked for COPY data.
    pub copies_begun: usize,
    reply: Reply,
    rows: Vec<Row>,
    types: Vec<(u32, i32)>,
    names: Vec<String>,
    farewell: Option<ServerError>,
}

impl Inbox {
    /// Takes in every whole message. An error means that the session is over.
    pub fn digest(&mut self) -> Result<(), Error> {
        let malformed = |error: io::Error| Error::Protocol(error.to_string());
        while let Some(message) = Message::parse(&mut self.bytes).map_err(malformed)? {
            self.take(message).map_err(malformed)?;
            if self.reply.error.as_ref().is_some_and(|error| error.fatal) {
                return Err(self.lost(&io::ErrorKind::ConnectionAborted.into()));
            }
        }
        Ok(())
    }

    /// The error for a broken socket, in the server's words if it left any.
    pub fn lost(&mut self, error: &io::Error) -> Error {
        let last_words = self.reply.error.take().or(self.farewell.take()).map(Box::new);
        let cause = last_words.as_ref().map_or_else(|| error.to_string(), ToString::to_string);
        Error::Lost { cause, last_words }
    }

    fn take(&mut self, message: Message) -> io::Result<()> {
        match message {
            Message::RowDescription(body) => {
                let types =
                    body.fields().map(|field| Ok((field.type_oid(), field.type_modifier())));
                self.types = types.collect()?;
                self.names = body.fields().map(|field| Ok(field.name().into())).collect()?;
            }
            Message::DataRow(body) => self.rows.push(row(&body)?),
            Message::CommandComplete(body) => {
                let (rows, types) = (mem::take(&mut self.rows), mem::take(&mut self.types));
                let names = mem::take(&mut self.names);
                self.reply.outcomes.push(Outcome { tag: body.tag()?.into(), rows, types, names });
            }
            Message::ErrorResponse(body) => self.reply.error = Some(server_error(body.fields())?),
            Message::ReadyForQuery(_) => {
                self.owed = self
                    .owed
                    .checked_sub(1)
                    .ok_or_else(|| io::Error::other("a reply to no command"))?;
                self.ready.push_back(mem::take(&mut self.reply));
                self.rows.clear();
                self.types.clear();
                self.names.clear();
                self.copies_begun = 0;
            }
            Message::CopyInResponse(_) => self.copies_begun += 1,
            // A crash or an immediate shutdown is announced only by a warning of class 57P.
            Message::NoticeResponse(body) => {
                let mut fields = body.fields();
                let code = fields.find(|field| Ok(field.type_() == b'C'))?;
                if code.is_some_and(|code| code.value_bytes().starts_with(b"57P")) {
                    self.farewell = Some(server_error(body.fields())?);
                }
            }
            Message::ParameterStatus(body) => {
                let (name, value) = (body.name()?, body.value()?);
                // The server would misread all text sent from here on, mostly without an error.
                if name == "client_encoding" && !matches!(value, "UTF8" | "UNICODE") {
                    return Err(io::Error::other(format!(
                        "client_encoding became {value}; it must stay UTF8, \
                         so remove the statement that sets it"
                    )));
                }
                self.parameters.insert(name.into(), value.into());
            }
            Message::BackendKeyData(body) => {
                self.cancel_key = Some((body.process_id(), body.secret_key()));
            }
            _ => {}
        }
        Ok(())
    }
}

fn row(body: &DataRowBody) -> io::Result<Row> {
    let values = body.ranges().map(|range| {
        let value = range.map(|range| String::from_utf8(body.buffer()[range].to_vec()));
        value.transpose().map_err(io::Error::other)
    });
    Ok(Row(values.collect()?))
}

pub fn server_error(mut fields: ErrorFields) -> io::Result<ServerError> {
    let mut error = ServerError::default();
    while let Some(field) = fields.next()? {
        // Before login, messages come in the server's own encoding.
        let value = String::from_utf8_lossy(field.value_bytes()).into_owned();
        match field.type_() {
            // `V` is never translated, but poolers and old servers send only `S`.
            b'S' | b'V' => error.fatal |= matches!(value.as_str(), "FATAL" | "PANIC"),
            b'C' => error.code = value,
            b'M' => error.message = value,
            b'D' => error.detail = Some(value),
            b'H' => error.hint = Some(value),
            b'W' => error.context = Some(value),
            b'c' => error.column = Some(value),
            b'n' => error.constraint = Some(value),
            b't' => error.table = Some(value),
            b'R' => error.routine = Some(value),
            _ => {}
        }
    }
    Ok(error)
}
